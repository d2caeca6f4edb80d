"""Checks of the classifiers' parameters."""

import math
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError


def positive_number(name: str, value: Any, *, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise MetadaskError(f"{name} must be a positive, finite number, not {value!r}.")
    if float(value) > most:
        raise MetadaskError(f"{name} must be at most {most}, not {value!r}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise MetadaskError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def stream_seed(random_state: Any) -> int:
    """The seed of a SplitMix stream, from any ``random_state`` that scikit-learn accepts."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return whole_number("random_state", random_state, least=0, most=2**63 - 1)

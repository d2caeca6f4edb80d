"""Checks of the parameters that several classifiers have."""

from math import inf
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError


def positive(name: str, value: Any, *, or_one_of: tuple[str, ...] = ()) -> None:
    if or_one_of and isinstance(value, str):
        one_of(name, value, or_one_of)
    elif isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < inf:
        raise MetadaskError(f"{name} must be a positive number, not {value!r}.")


def check_priors(priors: Any) -> None:
    one_of("priors", priors, ("frequencies", "equal"))


def check_shrinkage(shrinkage: Any) -> None:
    if isinstance(shrinkage, str):
        one_of("shrinkage", shrinkage, ("auto",))
    elif not isinstance(shrinkage, Real) or not 0 <= float(shrinkage) <= 1:
        raise MetadaskError(f"shrinkage must be 'auto' or between 0 and 1, not {shrinkage!r}.")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise MetadaskError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def stream_seed(random_state: Any) -> int:
    """The seed of a SplitMix stream, from any ``random_state`` that scikit-learn accepts."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    return whole_number("random_state", random_state, least=0, most=2**63 - 1)

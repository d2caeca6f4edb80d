"""Describing estimators and functions as JSON that is the same in every process.

Hashes of pickles change between processes for anything defined in a notebook, so an object is
known by its class and its parameters. Edits to its code are caught by recomputing a stored cell.
"""

import dataclasses
import functools
import math
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import numpy as np

from metadask.common.credentials import HIDDEN, is_secret, without_secrets

_LONGEST_LISTED_ARRAY = 16


def identify(value: Any) -> Any:
    """Plain JSON data that changes when the value's class or parameters do."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    if isinstance(value, str):
        return without_secrets(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _identify_named(str(key), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [identify(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(identify, value), key=repr)
    if isinstance(value, range | slice):
        return repr(value)
    if isinstance(value, np.ndarray):
        return _identify_array(value)
    if isinstance(value, functools.partial):
        return identify({"function": value.func, "args": value.args, **value.keywords})
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    return {"class": type(value).__name__, **identify(_parameters(value))}


def _identify_named(name: str, value: Any) -> Any:
    """A secret is no part of an identity, which is stored, so it can also be changed."""
    return HIDDEN if is_secret(name, value) else identify(value)


def _identify_array(array: np.ndarray) -> Any:
    if array.size <= _LONGEST_LISTED_ARRAY or array.dtype == object:
        return identify(array.tolist())
    return f"array{array.shape} {blake2b(array.tobytes(), digest_size=8).hexdigest()}"


def _parameters(value: Any) -> Mapping[str, Any]:
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    attributes = getattr(value, "__dict__", {})
    return {name: item for name, item in attributes.items() if not name.startswith("_")}

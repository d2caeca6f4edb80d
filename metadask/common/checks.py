"""Checks of arguments at the public boundary."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name


def whole_number(name: str, value: Any, *, least: int, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise MetadaskError(f"{name} must be a whole number, not {value!r}.")
    number = int(value)
    if number < least:
        raise MetadaskError(f"{name} must be at least {least:,}, not {number:,}.")
    if most is not None and number > most:
        raise MetadaskError(f"{name} is limited to {most:,}; {number:,} was asked for.")
    return number


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(name, value, choices)
    return value

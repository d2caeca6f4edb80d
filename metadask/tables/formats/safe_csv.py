"""Writing users' text to CSV so that a spreadsheet shows it and never runs it."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SIGNED_NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[+-]")


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with an apostrophe before any cell, header or row label that could be a formula.

    Labels such as "-1" and "+" are harmless, and stay as they are.
    """
    safe = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufcmM":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_defused))
    safe.index, safe.columns = _safe_axis(frame.index), _safe_axis(frame.columns)
    return safe


def _safe_axis(axis: pd.Index) -> pd.Index:
    labels = axis if axis.dtype.kind in "biufcmM" else axis.map(_defused)
    return labels.set_names([_defused(name) for name in axis.names])


def _defused(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_defused, value))
    if isinstance(value, str) and _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        return f"'{value}"
    return value

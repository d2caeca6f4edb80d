"""The contents of values that keep them in no public attribute, in terms that outlast upgrades."""

import datetime
import numbers
import os
import random
import re
from enum import Enum
from typing import Any

import dask
import numpy as np
import pandas as pd
from scipy import sparse

_KNOWN_BY_TEXT = (numbers.Number, np.dtype, datetime.date, datetime.time, datetime.timedelta)


def contents_of(value: Any) -> Any:
    """Text, or lists of simpler values. None for a type that needs no special care."""
    match value:
        case os.PathLike():
            return os.fsdecode(value).replace(os.sep, "/")
        case bytes() | bytearray() | memoryview():
            return [np.frombuffer(bytes(value), np.uint8)]
        case Enum():
            return value.name
        case np.ufunc():
            return value.__name__
        case re.Pattern():
            return [value.pattern, value.flags]
        case pd.DataFrame():
            return [value.columns, value.index, *(_cells(column) for _, column in value.items())]
        case pd.Series():
            return [value.name, value.index, _cells(value)]
        case pd.Index() | pd.api.extensions.ExtensionArray():
            return [_cells(value)]
        case np.random.RandomState():
            return [value.get_state(legacy=False)]
        case np.random.Generator():
            return [value.bit_generator]
        case np.random.BitGenerator() | np.random.SeedSequence():
            return [value.state]
        case random.Random():
            return [value.getstate()]
    if isinstance(value, _KNOWN_BY_TEXT):
        return str(value)
    if sparse.issparse(value):
        entries = sparse.coo_array(value, copy=True)
        entries.sum_duplicates()
        return [entries.shape, np.array(entries.coords, np.int64), entries.data]
    # Such as the tables of polars and xarray.
    if hasattr(type(value), "__array__") and not dask.is_dask_collection(value):
        return [list(getattr(value, "columns", ())), np.asarray(value)]
    return None


def _cells(column: Any) -> Any:
    """Text and dates one by one, as their dtypes change between versions of pandas."""
    is_numeric = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    return column.to_numpy() if is_numeric else column.tolist()

"""The three kinds of column (number, date, category), whatever dtype they come in."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from scipy import sparse

from metadask.common.errors import MetadaskError
from metadask.tables.limits import check_shape

NUMBER, DATE, CATEGORY = "number", "date", "category"

_INFERRED_KINDS = {
    **dict.fromkeys(["boolean", "integer", "floating", "mixed-integer-float", "decimal"], NUMBER),
    **dict.fromkeys(["date", "datetime", "datetime64"], DATE),
}


def as_frame(X: Any) -> pd.DataFrame:
    """A table of pandas, polars or Arrow, an array, a sparse matrix or a list of rows."""
    if sparse.issparse(X) and X.ndim == 2:
        check_shape(*X.shape)
        X = X.toarray()
    if not isinstance(X, pd.DataFrame):
        X = _frame_from_arrow(X) if is_columnar(X) else _frame_from_rows(X)
    if 0 in X.shape:
        what = "sample" if len(X) == 0 else "feature"
        raise MetadaskError(
            f"X has 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required."
        )
    check_shape(*X.shape)
    return X


def as_array(values: Any) -> np.ndarray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = values.to_pandas()
    # NumPy would turn the numbers and NaN of a list that also holds text into text.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def is_columnar(X: Any) -> bool:
    """Whether it is a table of polars or Arrow."""
    return hasattr(X, "__arrow_c_stream__") and hasattr(X, "schema")


def _frame_from_arrow(X: Any) -> pd.DataFrame:
    # Left to itself, polars exports views of text, which pandas cannot take as categories.
    table = X.to_arrow() if hasattr(X, "to_arrow") else pa.table(X)
    return table.to_pandas(date_as_object=False)


def _frame_from_rows(X: Any) -> pd.DataFrame:
    if hasattr(X, "collect"):
        raise MetadaskError("X is a lazy table. Pass X.collect().")
    rows = as_array(X)
    if rows.ndim != 2:
        raise MetadaskError(
            f"X must be a table of rows of equal length, but its shape is {rows.shape}. "
            "Reshape your data with X.reshape(-1, 1) if it is a single feature."
        )
    return pd.DataFrame(rows, copy=False)


def column_kinds(frame: pd.DataFrame) -> list[str]:
    dtypes = frame.dtypes.tolist()
    return [
        NUMBER if dtype.kind in "biufm" else _kind(frame.iloc[:, position])
        for position, dtype in enumerate(dtypes)
    ]


def _kind(column: pd.Series) -> str:
    if column.dtype.kind == "c":
        raise MetadaskError(f"Complex data not supported: column {column.name!r}.")
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return DATE
    if isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype) or column.isna().all():
        return CATEGORY
    return _INFERRED_KINDS.get(types.infer_dtype(column.dropna()), CATEGORY)


def number_block(frame: pd.DataFrame) -> np.ndarray:
    """Columns of numbers as float64, with NaN for a missing cell. Durations are in days."""
    if all(dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        return frame.to_numpy(np.float64, na_value=np.nan)
    return np.column_stack([numbers(column) for _, column in frame.items()])


def numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    try:
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise MetadaskError(f"Column {column.name!r} should hold numbers: {error}.") from error


def dates(column: pd.Series) -> np.ndarray:
    """A column as datetime64[us], in UTC where it has a time zone."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    parsed = pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce")
    lost = column[parsed.isna() & column.notna()]
    if len(lost):
        raise MetadaskError(
            f"Column {column.name!r} should hold dates such as 2024-12-31, not {lost.iloc[0]!r}."
        )
    return parsed.dt.tz_localize(None).to_numpy("datetime64[us]")


def categories(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes, with -1 for a missing cell, and the sorted labels that occur."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError as error:
        raise MetadaskError(
            f"Column {column.name!r} should hold numbers, dates or text: {error}."
        ) from error
    texts = [label(value) for value in distinct.tolist()]
    labels = sorted(set(texts))
    return recode(codes, texts, labels), labels


def numbers_as_text(name: object, labels: list[str]) -> list[str]:
    """A warning, if the labels of a text column suggest numbers with a stray cell."""
    some = labels[:: len(labels) // 1000 + 1]
    if len(some) <= 10 or pd.notna(pd.to_numeric(some, errors="coerce")).mean() < 0.9:
        return []
    return [
        f"Column {name!r} is text, and so counts as categories, but nearly all its values look "
        "like numbers. Convert it with pandas.to_numeric, or to the category dtype."
    ]


def recode(codes: np.ndarray, labels: list[str], known: list[str]) -> np.ndarray:
    """Codes for `labels` as codes for `known`. Any other label gets ``len(known)``."""
    places = {text: place for place, text in enumerate(known)}
    return np.array([*(places.get(text, len(known)) for text in labels), -1])[codes]


def categorical(column: pd.Series) -> pd.Categorical:
    codes, labels = categories(column)
    return pd.Categorical.from_codes(codes, pd.Index(labels, dtype="str"))


def label(value: Any) -> str:
    """A category as text. 1 and 1.0 are one category, as a missing cell turns one to the other."""
    if isinstance(value, str):
        return value
    if isinstance(value, Real) and not isinstance(value, int) and float(value).is_integer():
        return str(int(float(value)))
    return str(value)


def typed_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with text names, a fresh index and float64, datetime and category columns."""
    kinds = np.array(column_kinds(frame))
    numeric = np.flatnonzero(kinds == NUMBER)
    others = {
        position: (dates if kinds[position] == DATE else categorical)(frame.iloc[:, position])
        for position in np.flatnonzero(kinds != NUMBER).tolist()
    }
    names = [label(name) for name in frame.columns]
    return assembled(number_block(frame.iloc[:, numeric]), others, names)


def assembled(block: np.ndarray, others: Mapping[int, Any], names: list[str]) -> pd.DataFrame:
    """A frame with `others` at their positions, and the columns of `block` in between."""
    numeric = [position for position in range(len(names)) if position not in others]
    frame = pd.DataFrame(block, columns=pd.Index(numeric, dtype=np.int64), copy=False)
    if others:
        frame = pd.concat([frame, pd.DataFrame(others)], axis=1).sort_index(axis=1)
    return frame.set_axis(names, axis=1)

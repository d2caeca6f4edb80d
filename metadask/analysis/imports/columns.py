"""The columns of a long table of results, each checked for its role."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.common.wording import counted, listed, quoted


def flat(frame: Any, argument: str) -> pd.DataFrame:
    """A new frame with its rows numbered, in which the named levels of the index are columns."""
    if not isinstance(frame, pd.DataFrame):
        raise MetadaskError(f"{argument} must be a pandas DataFrame, not {type(frame).__name__}.")
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise MetadaskError(f"In {argument}, several columns are named {listed(twice)}.")
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return (frame.reset_index(levels) if levels else frame).reset_index(drop=True)


def column(frame: pd.DataFrame, name: Any) -> pd.Series:
    if not pd.api.types.is_hashable(name) or name not in frame:
        raise unknown_name("column", name, frame.columns)
    return frame[name]


def labels(frame: pd.DataFrame, name: Any) -> pd.Series:
    """A column that says whose each row is."""
    values = column(frame, name)
    if (blank := values.isna() | (values.astype(str).str.strip() == "")).any():
        raise MetadaskError(
            f"The column {quoted(name)} is missing in {counted(blank.sum(), 'row')}, the first at "
            f"position {blank.argmax():,}. Fill them in or drop them."
        )
    return values.astype(str) if values.dtype == object else values


def numbers(frame: pd.DataFrame, name: Any) -> pd.Series:
    """As floats, with NaN for what is missing or infinite."""
    values = column(frame, name)
    if values.dtype.kind not in "biuf":
        values = values.astype(object)
        strays = values[values.notna() & pd.to_numeric(values, errors="coerce").isna()]
        if len(strays):
            raise MetadaskError(
                f"The column {quoted(name)} must hold numbers, but has "
                f"{listed(strays.astype(str).unique())}."
            )
        values = values.where(values.notna(), np.nan)
    values = values.astype(float)
    return values.where(np.isfinite(values))


def sizes(frame: pd.DataFrame, name: Any) -> pd.Series:
    values = numbers(frame, name)
    if (odd := ~(values.between(1, 2**53) & (values % 1 == 0))).any():
        raise MetadaskError(
            f"The column {quoted(name)} must hold whole numbers of training rows, but has "
            f"{listed(frame.loc[odd, name].unique())}."
        )
    return values.astype(np.int64)


def one_each(values: pd.Series, keys: pd.DataFrame, groups: np.ndarray) -> pd.Series:
    """By group, a value that all of its rows must agree on."""
    if (differs := values.groupby(groups).transform("nunique") > 1).any():
        raise MetadaskError(
            f"The column {quoted(values.name)} must have one value for each dataset, but has "
            f"several for {described(keys, int(differs.argmax()))}."
        )
    return values.groupby(groups).first()


def described(keys: pd.DataFrame, row: int) -> str:
    """As "task 'iris', model 'svm'"."""
    return ", ".join(f"{name} {quoted(keys[name].iloc[row])}" for name in keys)

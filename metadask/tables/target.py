"""What may serve as the classes of a table."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, quoted
from metadask.tables.columns import DATE, NUMBER, as_array, column_kinds

# Up to here, any labels can be classes. Beyond, each class needs this many rows on average.
FEW_CLASSES = 20
_LEAST_ROWS_PER_LABEL = 2
_LEAST_ROWS_PER_NUMBER = 5
_AS_TEXT = " If its values are classes, pass y.astype(str)."


def as_labels(y: Any, name: str = "y") -> pd.Series:
    """One label a row, from a Series, a list, an array or a table of one column."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(y, pd.Series):
        return y.reset_index(drop=True)
    labels = as_array(y)
    if labels.ndim == 0 or labels.shape[1:] not in [(), (1,)]:
        raise MetadaskError(f"{name} should be a 1d array, but its shape is {labels.shape}.")
    # pandas cannot hash numbers in a foreign byte order.
    return pd.Series(labels.ravel().astype(labels.dtype.newbyteorder("="))).infer_objects()


def check_target(y: Any, *, declared: bool = False, one_class: bool = False) -> None:
    """Refuse labels that are missing, real-valued, dates, of one class, or nearly all different.

    Labels that the caller has `declared` to be classes may be dates, and have few rows each.
    """
    labels = as_labels(y)
    subject = "The target" if labels.name is None else f"The target {quoted(labels.name)}"
    if labels.isna().any():
        raise MetadaskError(f"{subject} is missing (NaN) in {counted(labels.isna().sum(), 'row')}.")
    kind, classes = column_kinds(labels.to_frame())[0], labels.drop_duplicates()
    if kind == DATE and not declared:
        raise MetadaskError(f"{subject} holds dates, not classes.")
    if kind == NUMBER and (fractions := _fractions(classes)):
        raise MetadaskError(
            f"{subject} is real-valued (continuous), with values such as {fractions[0]:g}, "
            "and classification needs classes." + (_AS_TEXT if declared else "")
        )
    if len(classes) < 2 and not one_class:
        found = f"only one class, {quoted(classes.iloc[0])}" if len(classes) else "no rows"
        raise MetadaskError(f"{subject} has {found}, and classification needs two or more.")
    if not declared and len(classes) > FEW_CLASSES and _is_scattered(labels.value_counts(), kind):
        what = "a real-valued (continuous) quantity" if kind == NUMBER else "an identifier"
        raise MetadaskError(
            f"{subject} has {len(classes):,} different values in {len(labels):,} rows, "
            f"so it is {what}, not classes."
        )


def binned(y: pd.Series, bins: int, notes: list[str]) -> pd.Series:
    """A quantity as up to `bins` classes of about equal size, from 0. Classes stay as they are."""
    if y.dtype.kind != "f" or (y.nunique() <= FEW_CLASSES and not _fractions(y.drop_duplicates())):
        return y
    cuts = np.unique(np.quantile(y, np.arange(1, bins) / bins, method="lower"))
    # Where most rows hold the largest value, the cut goes below it.
    cuts = np.unique(np.minimum(cuts, y[y < y.max()].max()))
    notes.append(f"The target {quoted(y.name)} was cut above {', '.join(f'{c:g}' for c in cuts)}.")
    return pd.Series(np.searchsorted(cuts, y), name=y.name)


def _is_scattered(sizes: pd.Series, kind: str) -> bool:
    sizes = sizes[sizes > 0]
    if kind != NUMBER:
        return sizes.mean() < _LEAST_ROWS_PER_LABEL
    # Prices and counts are whole numbers too, but many of their values occur only once.
    return sizes.mean() < _LEAST_ROWS_PER_NUMBER or (sizes == 1).sum() > FEW_CLASSES


def _fractions(classes: pd.Series) -> list[float]:
    return [value for value in classes.to_numpy(np.float64).tolist() if not value.is_integer()]

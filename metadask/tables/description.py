"""What was read from a file, column by column."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.tables.columns import CATEGORY, DATE, column_kinds
from metadask.tables.labelled import Labelled
from metadask.tables.preprocessing.coding import code_columns
from metadask.tables.preprocessing.plan import fit_plan

_COMMONEST = 5


def describe_table(table: Labelled) -> dict[str, Any]:
    X, y = table.X, table.y
    n_missing = X.isna().sum().tolist()
    return {
        "format": table.format,
        "rows": len(X),
        "features": X.shape[1],
        "encoded_features": fit_plan(code_columns(X)).width,
        "missing_cells": sum(n_missing),
        "unlabelled_rows": table.n_unlabelled,
        "target": y.name,
        "target_rule": table.target_rule,
        "classes": y.nunique(),
        "class_sizes": y.value_counts().to_dict(),
        "dropped": table.dropped,
        "columns": [
            {"name": name, "kind": kind, "missing": missing, **_summary(column, kind)}
            for (name, column), kind, missing in zip(
                X.items(), column_kinds(X), n_missing, strict=True
            )
        ],
    }


def sampled_rows(y: pd.Series, n_rows: int) -> np.ndarray:
    """At most `n_rows` positions: two of each class where it has them, and the rest at random."""
    shuffled = np.random.default_rng(0).permutation(len(y))
    labels = y.iloc[shuffled]
    turns = np.minimum(labels.groupby(labels).cumcount().to_numpy(), 2)
    return np.sort(shuffled[np.argsort(turns, kind="stable")[:n_rows]])


def _summary(column: pd.Series, kind: str) -> dict[str, Any]:
    if kind == CATEGORY:
        sizes = column.value_counts()
        return {"distinct": len(sizes), "commonest": sizes.index[:_COMMONEST].tolist()}
    values = column.to_numpy()
    values = pd.unique(values[pd.notna(values)])
    if not len(values):
        return {"distinct": 0}
    low, high = values.min(), values.max()
    if kind == DATE:
        low, high = (str(pd.Timestamp(each)).removesuffix(" 00:00:00") for each in (low, high))
    return {"distinct": len(values), "min": low, "max": high}

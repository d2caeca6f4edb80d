"""A transformer applied in layers, and the rows on which its result is measured."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from metadask.common.folds import assign_folds
from metadask.common.seeds import seed_for
from metadask.crossval import fold_loop
from metadask.measures import Undefined
from metadask.studies.job import prepared
from metadask.tables import Rows
from metadask.universes.base import Draw

ROWS = ("training", "held_out", "out_of_fold")

Split = tuple[np.ndarray, np.ndarray]
"""The rows that a transform is fitted on, and those that it is applied to."""


def splits_of(drawn: Draw, rows: str, n_folds: int, seed: int) -> list[Split]:
    codes = drawn.train.codes
    if rows == "training":
        return [(np.arange(len(codes)),) * 2]
    count = 2 if rows == "held_out" else n_folds
    [folds] = assign_folds(codes, count, range(1), seed_for(seed, rows), drawn.groups)
    if not folds.any():
        raise Undefined("all rows are of one group, so nothing can be held out")
    held = np.flatnonzero(folds == 1) if rows == "held_out" else np.arange(len(codes))
    return list(fold_loop.splits(folds, held))


def measured_rows(splits: list[Split]) -> np.ndarray:
    return np.sort(np.concatenate([applied for _, applied in splits]))


class Stack:
    """Copies of a transformer, each fitted on what the one below makes of the fitting rows."""

    def __init__(self, transformer: Any, rows: Rows, split: Split, *, preprocess: bool) -> None:
        self.transformer, self.applied = transformer, split[1]
        fitting, others = prepared(rows.take(split[0]), rows.take(split[1]), preprocess=preprocess)
        self.labels, self.applied_labels = fitting.labels, others.labels
        self._layers = [(fitting.raw, others.raw)]

    def sides(self, layer: int) -> tuple[Any, Any]:
        """What so many layers make of the fitting rows, and of those that they are applied to."""
        while len(self._layers) <= layer:
            inputs = self._layers[-1]
            # Copies, since a transformer may work in place; a study would repeat its warnings.
            with warnings.catch_warnings(action="ignore"):
                fitted = clone(self.transformer).fit(inputs[0].copy(), self.labels)
                fitting, others = (_dense(fitted.transform(X.copy()), len(X)) for X in inputs)
            self._layers.append((fitting, others))
        return self._layers[layer]


def _dense(output: Any, n_rows: int) -> Any:
    if not isinstance(output, pd.DataFrame):
        output = np.asarray(output.toarray() if sparse.issparse(output) else output, np.float64)
    if output.ndim != 2 or len(output) != n_rows or not output.shape[1]:
        raise ValueError(f"the transform made an array of shape {output.shape} of {n_rows} rows")
    return output


def pooled(stacks: list[Stack], layer: int) -> Any:
    """The outputs of all folds, in the order of the rows."""
    parts = [stack.sides(layer)[1] for stack in stacks]
    if len({part.shape[1] for part in parts}) > 1:
        raise Undefined("the folds' outputs differ in width, so they cannot be pooled")
    order = np.argsort(np.concatenate([stack.applied for stack in stacks]))
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat([part.set_axis(parts[0].columns, axis=1) for part in parts]).iloc[order]
    return np.ascontiguousarray(np.concatenate(parts)[order])

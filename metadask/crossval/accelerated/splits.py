"""Any splits of any rows, gathered into batches: folds, holdouts and bootstraps alike."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metadask.crossval.accelerated.batch import BatchAnswers, Declined, PointBatch, Subsets
from metadask.crossval.accelerated.transforms import Chain

# Above either, arithmetic outweighs scikit-learn's overhead, and its own code is as fast.
MOST_ROWS, MOST_VALUES = 2_000, 100_000

# About how many float64 values the splits that wait for their batches may need.
_BATCH_CELLS = 2_000_000


class SplitRows(NamedTuple):
    """The training rows with their class codes, and the rows to predict, as matrices."""

    X: np.ndarray
    y: np.ndarray
    points: np.ndarray


class SplitBatch(NamedTuple):
    """The splits at some `positions`. The codes of `train` are positions in `present`."""

    positions: np.ndarray
    present: np.ndarray
    train: Subsets
    points: PointBatch

    def answers(self, chain: Chain, with_scores: bool) -> Iterator[tuple[np.ndarray, BatchAnswers]]:
        """Places in the batch with their answers. The splits that are declined are left out."""
        places = np.arange(len(self.positions))
        if found := _attempt(chain, self.train, self.points, with_scores):
            yield places, found
            return
        for alone in places[:, None] if len(places) > 1 else ():
            points = PointBatch(self.points.X[alone])
            if found := _attempt(chain, self.train.take(alone), points, with_scores):
                yield alone, found


@contextmanager
def unless_declined() -> Iterator[None]:
    """Learners look at their results, so arithmetic on the way may overflow in silence."""
    with (
        suppress(Declined, np.linalg.LinAlgError),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore", category=RuntimeWarning),
    ):
        yield


def _attempt(chain: Chain, train: Subsets, points: PointBatch, scores: bool) -> BatchAnswers | None:
    with unless_declined():
        return chain.fit(train)(points, scores)
    return None


def suits(shape: Sequence[int], classes: np.ndarray) -> bool:
    """Whether training rows of this shape and these classes are for the compiled route."""
    if len(classes) < 2 or shape[0] > MOST_ROWS or not 0 < shape[0] * shape[1] <= MOST_VALUES:
        return False
    if classes.dtype.kind == "f":  # scikit-learn takes fractions for a regression's target.
        return bool((classes % 1 == 0).all())
    return classes.dtype.kind in "biuU" or all(isinstance(label, str) for label in classes)


def as_matrix(X: Any) -> np.ndarray | None:
    """The rows, NaN included, if scikit-learn would compute on them in float64."""
    if isinstance(X, pd.DataFrame):
        is_named = all(type(name) is str for name in X.columns) and X.columns.is_unique
        if (is_named or isinstance(X.columns, pd.RangeIndex)) and all(map(_is_double, X.dtypes)):
            return X.to_numpy(np.float64)
    elif type(X) is np.ndarray and X.ndim == 2 and _is_double(X.dtype):
        return X.astype(np.float64, copy=False)
    return None


def _is_double(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype in (np.float64, np.int64, np.int32)


def batches(splits: Iterable[SplitRows], classes: np.ndarray) -> Iterator[SplitBatch]:
    """The splits that suit the compiled route, by their shape and the classes that they have."""
    waiting: dict[Any, dict[int, SplitRows]] = defaultdict(dict)
    cells = 0
    for position, split in enumerate(splits):
        n_points, side = len(split.points), sum(split.X.shape)
        has_class = np.bincount(split.y, minlength=len(classes)) > 0
        waiting[split.X.shape, n_points, has_class.tobytes()][position] = split
        cells += side * (side + n_points)
        if cells > _BATCH_CELLS:
            yield from _stacked(waiting.values(), classes)
            waiting, cells = defaultdict(dict), 0
    yield from _stacked(waiting.values(), classes)


def _stacked(groups: Iterable[dict[int, SplitRows]], classes: np.ndarray) -> Iterator[SplitBatch]:
    for group in groups:
        X, y, points = (np.array(arrays) for arrays in zip(*group.values(), strict=True))
        present = np.unique(y[0])
        if points.size and suits(X.shape[1:], classes[present]):
            train = Subsets(X, np.searchsorted(present, y), classes[present])
            yield SplitBatch(np.array(list(group)), present, train, PointBatch(points))

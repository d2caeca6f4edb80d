"""Imputers, scalers and PCA, and the pipeline that puts them before a classifier."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import sklearn
from scipy.special import ndtri

from metadask.crossval.accelerated.batch import (
    BatchAnswers,
    Learner,
    PointBatch,
    Predictor,
    Subsets,
    require,
    transposed,
)

Transform = Callable[[np.ndarray], np.ndarray]

_EPS = np.finfo(np.float64).eps
# Components whose singular values are closer than this share of the first have no fixed direction.
_LEAST_GAP = 1e-6
# Until then, scikit-learn kept an empty column that it filled with a constant.
_BEFORE_1_8 = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 8)
_OVER_ROWS: dict[str, Any] = {"axis": 1, "keepdims": True}


class Step(Hashable, Protocol):
    def fit(self, train: Subsets) -> Transform: ...


@dataclass(frozen=True)
class Chain:
    """Any steps and then a classifier. Chains that begin alike share those steps' results."""

    steps: tuple[Step, ...]
    last: Learner

    def fit(self, train: Subsets) -> Predictor:
        require(train.is_finite or not np.isinf(train.X).any())
        transforms = []
        for step in self.steps:
            transform, train = train.shared(step, partial(_fitted, step, train))
            transforms.append(transform)
        require(train.is_finite or self.last.takes_missing)
        last = self.last.fit(train)

        def predict(points: PointBatch, with_scores: bool) -> BatchAnswers:
            require(points.is_finite or not np.isinf(points.X).any())
            for transform in transforms:
                points = points.shared(transform, partial(_applied, transform, points))
            require(points.is_finite or self.last.takes_missing)
            return last(points, with_scores)

        return predict


def _fitted(step: Step, train: Subsets) -> tuple[Transform, Subsets]:
    transform = step.fit(train)
    return transform, Subsets(transform(train.X), train.y, train.classes)


def _applied(transform: Transform, points: PointBatch) -> PointBatch:
    return PointBatch(transform(points.X))


def _divisor(spread: np.ndarray) -> np.ndarray:
    return np.where(spread < 10 * _EPS, 1.0, spread)


@dataclass(frozen=True)
class Standardise:
    with_mean: bool
    with_std: bool

    def fit(self, train: Subsets) -> Transform:
        seen = ~np.isnan(train.X)
        count = seen.sum(**_OVER_ROWS)
        mean = np.where(seen, train.X, 0).sum(**_OVER_ROWS) / count
        variance = (np.where(seen, train.X - mean, 0) ** 2).sum(**_OVER_ROWS) / count
        require(~np.isinf(variance))
        is_constant = variance <= (count * mean * _EPS) ** 2
        centre = mean if self.with_mean else 0.0
        spread = np.where(is_constant, 1.0, np.sqrt(variance)) if self.with_std else 1.0
        return lambda X: (X - centre) / spread


@dataclass(frozen=True)
class ScaleToRange:
    feature_range: tuple[float, float]
    clip: bool

    def fit(self, train: Subsets) -> Transform:
        low, high = self.feature_range
        least = np.nanmin(train.X, **_OVER_ROWS)
        factor = (high - low) / _divisor(np.nanmax(train.X, **_OVER_ROWS) - least)
        shift = low - least * factor
        return lambda X: (X * factor + shift).clip(low, high) if self.clip else X * factor + shift


@dataclass(frozen=True)
class ScaleByLargest:
    def fit(self, train: Subsets) -> Transform:
        largest = _divisor(np.nanmax(np.abs(train.X), **_OVER_ROWS))
        return lambda X: X / largest


@dataclass(frozen=True)
class ScaleByQuantiles:
    with_centering: bool
    with_scaling: bool
    quantile_range: tuple[float, float]
    unit_variance: bool

    def fit(self, train: Subsets) -> Transform:
        percentile: Any = np.percentile if train.is_finite else np.nanpercentile
        low, high = percentile(train.X, self.quantile_range, **_OVER_ROWS)
        spread = _divisor(high - low)
        if self.unit_variance:
            spread /= np.ptp(ndtri(np.divide(self.quantile_range, 100)))
            require(spread != 0)
        centre = np.nanmedian(train.X, **_OVER_ROWS) if self.with_centering else 0.0
        return lambda X: (X - centre) / spread if self.with_scaling else X - centre


@dataclass(frozen=True)
class Impute:
    strategy: str
    fill_value: int | None
    keep_empty_features: bool

    def fit(self, train: Subsets) -> Transform:
        is_empty = np.isnan(train.X).all(**_OVER_ROWS)
        if self.strategy == "constant":
            fills: Any = self.fill_value or 0
        else:
            fills = np.where(is_empty, 0.0, _STATISTICS[self.strategy](train.X))
        keeps_empty = self.keep_empty_features or (self.strategy == "constant" and _BEFORE_1_8)
        if keeps_empty or not is_empty.any():
            return lambda X: np.where(np.isnan(X), fills, X)
        kept = ~is_empty[0, 0]
        require(kept.any() and (is_empty == is_empty[0]).all())
        return lambda X: np.ascontiguousarray(np.where(np.isnan(X), fills, X)[..., kept])


def _most_frequent(X: np.ndarray) -> np.ndarray:
    """The least of the values with the longest run. NaN sorts last, and makes no run."""
    ordered, rows = np.sort(X, axis=1), np.arange(X.shape[1])[:, None]
    begins_run = ordered != np.roll(ordered, 1, axis=1)
    lengths = rows - np.maximum.accumulate(rows * begins_run, axis=1)
    return np.take_along_axis(ordered, lengths.argmax(**_OVER_ROWS), axis=1)


_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    "mean": partial(np.nanmean, **_OVER_ROWS),
    "median": partial(np.nanmedian, **_OVER_ROWS),
    "most_frequent": _most_frequent,
}


@dataclass(frozen=True)
class Project:
    n_components: float | None
    whiten: bool
    svd_solver: str

    def fit(self, train: Subsets) -> Transform:
        require(train.is_finite)
        mean, values, axes = train.shared(_principal_axes, partial(_principal_axes, train.X))
        count = self._count(values)
        require(count <= values.shape[1] and not self._is_randomised(*train.X.shape[1:]))
        gaps = -np.diff(values, append=0)[:, :count]
        require(gaps > _LEAST_GAP * values[:, :1])
        axes = transposed(axes[:, :count])
        if self.whiten:
            axes = axes * (np.sqrt(train.X.shape[1] - 1) / values[:, None, :count])
        return lambda X: (X - mean) @ axes

    def _count(self, values: np.ndarray) -> int:
        if self.n_components is None or self.n_components >= 1:
            return int(self.n_components or values.shape[1])
        shares = np.cumsum(values**2 / (values**2).sum(**_OVER_ROWS), axis=1)
        counts = (shares <= self.n_components).sum(axis=1) + 1
        require(counts == counts[0])
        return int(counts[0])

    def _is_randomised(self, n_rows: int, width: int) -> bool:
        """Whether scikit-learn would choose its approximate solver."""
        is_large = max(n_rows, width) > 500 and n_rows < 10 * width
        are_few = 1 <= (self.n_components or 0) < 0.8 * min(n_rows, width)
        return self.svd_solver == "auto" and is_large and are_few


def _principal_axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the singular values, and the axes with their largest entries positive."""
    mean = X.mean(**_OVER_ROWS)
    _, values, axes = np.linalg.svd(X - mean, full_matrices=False)
    largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=2, keepdims=True), axis=2)
    return mean, values, axes * np.sign(largest)

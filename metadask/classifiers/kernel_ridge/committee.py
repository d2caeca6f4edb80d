"""The members of the committee, their weights, and the estimator."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.kernel_ridge.machine import Machine, fit_linear_machine, fit_machine
from metadask.classifiers.kernel_ridge.shapes import (
    Distance,
    Shape,
    additive,
    euclidean,
    laplace,
    linear,
    manhattan,
    matern,
)
from metadask.classifiers.kernel_ridge.spaces import BySpace, Spaces
from metadask.common.checks import whole_number

MOST_ROWS = 10_000

_WEAK, _MEDIUM, _STRONG = 0.05, 0.3, 1.5
# For each space and distance, the kernels with their ridges.
_MEMBERS: dict[tuple[str, Distance], dict[Shape, list[float]]] = {
    ("robust", euclidean): {linear: [_WEAK, _STRONG], matern: [_STRONG]},
    ("robust", manhattan): {additive: [_WEAK], laplace: [_MEDIUM]},
    ("weighted", manhattan): {laplace: [_MEDIUM]},
    ("selective", euclidean): {linear: [_STRONG]},
    ("whitened", euclidean): {linear: [_WEAK], laplace: [_WEAK]},
    ("discriminant", euclidean): {matern: [_WEAK, _STRONG]},
}
_ROWS_OF_RARE_CLASS = 5
_LEAST_SCORE = 0.01
_SHARPNESS = 2.1
_TILE_CELLS = 50_000
# With fewer rows, a linear member's kernel matrix costs less than the calls that avoid it.
_MANY_ROWS = 128


class Committee(NamedTuple):
    """`units` are the mean distances among the training rows, and `weights` the members'."""

    spaces: Spaces
    units: list[float]
    machines: list[Machine]
    weights: np.ndarray

    def probabilities(self, points: np.ndarray) -> np.ndarray:
        kernels = _kernels(_distances(self.spaces.of(points), self.spaces.rows), self.units)
        scores = [
            kernel @ machine.weights + machine.offsets
            for kernel, machine in zip(kernels, self.machines, strict=True)
        ]
        return np.einsum("m,mpc->pc", self.weights, _probabilities(np.array(scores)))


@dataclass(eq=False)
class CommitteeModel(Model):
    """With nothing to learn from, there is no `committee` and the class `shares` are the answer."""

    shares: np.ndarray
    committee: Committee | None

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        raw, known = self.shares[:, None].repeat(len(points), axis=1), self.shares > 0
        if self.committee is not None:
            step = max(64, _TILE_CELLS // len(self.committee.machines[0].weights))
            for start in range(0, len(points), step):
                tile = slice(start, start + step)
                raw[known, tile] = self.committee.probabilities(points[tile]).T
        return decided(raw, with_scores, "values")


class RidgeCommittee(CompiledClassifier):
    """Eleven kernel ridge classifiers, from linear to local, weighted by leave-one-out loss.

    Parameters
    ----------
    max_rows : int
        Of more rows than this, it learns from so many, evenly spaced within the classes.
        Memory grows with its square: about 40 MB at the default.

    Notes
    -----
    Each member is a regression on class indicators with a free intercept. Its exact leave-one-out
    Brier score sets its weight in the mean of the probabilities. Distances count in units of their
    mean among the training rows. The members see the columns in four forms:

    - Moved halfway to their ranks, for a linear kernel with two ridges, and for an additive, a
      Laplace and a Matérn kernel.
    - Moved so, and weighted by their Fisher ratios, for a Laplace and a linear kernel.
    - Whitened by the shrunk covariance within classes, for a linear and a Laplace kernel.
    - Moved, weighted and whitened, for a Matérn kernel with two ridges.

    The weights of the columns and the whitening are learnt from all the training rows, so a
    member's leave-one-out score is hopeful. It only weighs the members, and cross-validation refits
    everything.

    The committee keeps the 300 columns that the class means explain best, and clips values at six
    deviations. Its time grows with the cube of the rows, which is why it has `max_rows`. That may
    be raised to 10,000, and even a rare class keeps five rows.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [8], [9], [10]], ["a", "a", "a", "b", "b", "b"]
    >>> md.classifiers.RidgeCommittee().fit(X, y).predict([[1.5], [8.5]]).tolist()
    ['a', 'b']
    """

    gives_probabilities = True

    def __init__(self, *, max_rows: int = 1_000) -> None:
        self.max_rows = max_rows

    def check_parameters(self) -> None:
        whole_number("max_rows", self.max_rows, least=2, most=MOST_ROWS)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> CommitteeModel:
        if len(y) > self.max_rows:
            kept = _spaced_rows(y, self.max_rows)
            X, y = X[kept], y[kept]
        shares = np.bincount(y, minlength=n_classes) / len(y)
        targets = (y[:, None] == np.flatnonzero(shares)).astype(np.float64)
        can_learn = targets.shape[1] > 1 and (X[0] != X).any()
        return CommitteeModel(shares, _fit_committee(X, targets) if can_learn else None)


def _spaced_rows(y: np.ndarray, n_rows: int) -> np.ndarray:
    """Classes keep their shares of the rows, except that a rare one gets a few."""
    counts = np.bincount(y)
    least = counts.clip(max=_ROWS_OF_RARE_CLASS).clip(max=n_rows // np.count_nonzero(counts))
    is_rare = counts * n_rows < least * len(y)
    granted, common = least * is_rare, counts * ~is_rare
    quotas = granted + np.diff(
        common.cumsum() * (n_rows - granted.sum()) // common.sum(), prepend=0
    )
    return np.concatenate(
        [
            np.flatnonzero(y == code)[np.arange(quota) * counts[code] // max(quota, 1)]
            for code, quota in enumerate(quotas)
        ]
    )


def _fit_committee(X: np.ndarray, targets: np.ndarray) -> Committee:
    spaces = Spaces(X, targets)
    units, fits = [], []
    for (space, distance), shapes in _MEMBERS.items():
        rows = spaces.rows[space]
        distances = distance(rows, rows)
        units.append(float(distances.sum() / distances.size))
        distances *= 1 / units[-1]
        for shape, ridges in shapes.items():
            if shape is linear and len(rows) > max(_MANY_ROWS, rows.shape[1]):
                fits += [fit_linear_machine(rows / units[-1], targets, ridge) for ridge in ridges]
            else:
                kernel = shape(distances)
                fits += [fit_machine(kernel, targets, ridge) for ridge in ridges]
    machines, left_out = zip(*fits, strict=True)
    losses = ((_probabilities(np.array(left_out)) - targets) ** 2).sum(axis=(1, 2)) / len(X)
    # A lead counts for more the more rows show it, and the lower the losses are.
    evidence = np.sqrt(len(X) / (losses.min() + 0.02))
    weights = np.exp(-_SHARPNESS * evidence * (losses - losses.min()))
    return Committee(spaces, units, list(machines), weights / weights.sum())


def _distances(points: BySpace, rows: BySpace) -> Iterator[np.ndarray]:
    return (distance(points[space], rows[space]) for space, distance in _MEMBERS)


def _kernels(distances: Iterable[np.ndarray], units: list[float]) -> Iterator[np.ndarray]:
    """Each member's kernel matrix."""
    for values, unit, shapes in zip(distances, units, _MEMBERS.values(), strict=True):
        scaled = values * (1 / unit)
        for shape, ridges in shapes.items():
            yield from [shape(scaled)] * len(ridges)


def _probabilities(scores: np.ndarray) -> np.ndarray:
    """Ridge scores sum to 1 but are too timid. A power, unlike a softmax, spares rare classes."""
    floored = np.maximum(scores, _LEAST_SCORE)
    weights = floored * np.sqrt(floored)
    return weights / (weights @ np.ones(scores.shape[-1]))[..., None]

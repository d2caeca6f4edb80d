"""The panel on one training set, with what cross-validation inside that set says about it."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metadask.classifiers.kernel_ridge.shapes import euclidean
from metadask.common.folds import assign_folds
from metadask.common.seeds import rng_for
from metadask.common.threads import one_thread
from metadask.crossval.adaptor import Answers
from metadask.crossval.fold_loop import refit_folds, splits
from metadask.ensemble.calibration import Calibration, of_class
from metadask.ensemble.panel.members import Effort, Panel
from metadask.tables import Coded

FOLDS = 5
CHECKED_ROWS = 2_000
FULL_EFFORT = Effort()

_FOLD_EFFORT = 0.4
_TILE_CELLS = 2_000_000
_TIE = 1e-5


@dataclass(eq=False)
class Opinions:
    """The ensemble's view of some points. No label of theirs and no base classifier has a part.

    Attributes
    ----------
    opinions : calibrated probabilities, ``[member, point, class]``
    pooled : their weighted mean, ``[point, class]``
    distances, profile_distances : ``[point, checked row]``, in the table and between `pooled`
    """

    opinions: np.ndarray
    pooled: np.ndarray
    distances: np.ndarray
    profile_distances: np.ndarray

    @cached_property
    def neighbourhoods(self) -> dict[str, np.ndarray]:
        """Weights over the checked rows that sum to 1 for each point."""
        return {
            "nearest": nearest(self.distances, 1),
            "local": nearest(self.distances, 7),
            "regional": nearest(self.distances, 25),
            "profile": nearest(self.profile_distances, 15),
        }


def nearest(distances: np.ndarray, k: int) -> np.ndarray:
    """Equal weights on the `k` nearest rows and on all that tie with the last of them."""
    k = min(k, distances.shape[1])
    inside = distances <= np.partition(distances, k - 1)[:, k - 1 : k] + _TIE
    return inside / inside.sum(axis=1, keepdims=True)


class PanelOutOfFold:
    """The panel's answers, out of fold, for the `checked` rows: all, or `most` of a long table."""

    @one_thread()
    def __init__(
        self,
        train: Coded,
        y: np.ndarray,
        seed: int,
        groups: np.ndarray | None,
        most: int,
        effort: Effort,
    ) -> None:
        self.n_classes = int(y.max()) + 1
        self.folds = assign_folds(y, FOLDS, range(1), seed, groups)[0]
        shuffled = rng_for(seed, "checked").permutation(len(y))
        # Fold by fold, which is the order in which answers come.
        self.checked = shuffled[np.argsort(self.folds[shuffled], kind="stable")][:most]
        self.y = y[self.checked]
        parts, lighter = [], effort._replace(trees=_FOLD_EFFORT * effort.trees)
        for kept, held in splits(self.folds, self.checked):
            panel = Panel(train.take(kept), y[kept], self.n_classes, seed, lighter)
            parts += [panel.logits(train.take(held[tile])) for tile in self.tiles(len(held))]
        logits = np.concatenate(parts, axis=1)
        self.calibration = Calibration(logits, self.y)
        opinions = self.calibration.probabilities(logits)
        self.votes = opinions.argmax(axis=2)
        self.weights = self.calibration.weights()
        self.in_truth = of_class(opinions, self.y)
        self.pooled = np.tensordot(self.weights, opinions, 1)

    def cross_validate(
        self, answer: Callable[[np.ndarray, np.ndarray], Answers]
    ) -> tuple[Answers, list[Exception]]:
        """``answer(rows to train on, rows to predict)`` for the checked rows, and what it raised.

        A fold may lack a class or a category that a classifier needs. There the panel stands in.
        """
        with warnings.catch_warnings(action="ignore"):
            folds = list(refit_folds(answer, self.folds, self.checked))
        parts, errors = [], []
        for held, found in folds:
            if isinstance(found, Exception):
                errors.append(found)
                pooled = self.pooled[np.isin(self.checked, held)]
                found = Answers.bare(pooled.argmax(axis=1), self.n_classes)
            parts.append(found)
        return Answers.joined(parts), errors

    def tiles(self, n_points: int, width: int = 0) -> Iterator[slice]:
        """Runs of points that are short enough to hold all that is worked out for them."""
        step = max(1, _TILE_CELLS // max(CHECKED_ROWS, 20 * self.n_classes, width))
        return (slice(start, start + step) for start in range(0, n_points, step))


class CalibratedEnsemble:
    """`y` holds class codes from 0, each of which occurs."""

    @one_thread()
    def __init__(
        self,
        train: Coded,
        y: np.ndarray,
        seed: int,
        groups: np.ndarray | None = None,
        most_checked: int = CHECKED_ROWS,
        effort: Effort = FULL_EFFORT,
    ) -> None:
        self.validation = PanelOutOfFold(train, y, seed, groups, most_checked, effort)
        self.panel = Panel(train, y, self.validation.n_classes, seed, effort)
        self.places = self.panel.places(train.take(self.validation.checked))

    def tiles(self, n_points: int) -> Iterator[slice]:
        return self.validation.tiles(n_points, self.panel.plan.width)

    def view(self, points: Coded) -> Opinions:
        opinions = self.validation.calibration.probabilities(self.panel.logits(points))
        pooled = np.tensordot(self.validation.weights, opinions, 1)
        distances = euclidean(self.panel.places(points), self.places)
        return Opinions(opinions, pooled, distances, euclidean(pooled, self.validation.pooled))

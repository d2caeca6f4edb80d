"""Meta-classifiers trained on a sample of some families' points and asked about the others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import expit

from metadask import classifiers
from metadask.common.seeds import rng_for
from metadask.crossval import TrainingSet
from metadask.crossval.adaptor import gives_probabilities
from metadask.stats import family_folds, held_out
from metadask.studies.points.study import PAPER_CLASSIFIERS
from metadask.tables import Coded, Rows

MODES = {"with_label": "labelled_feature", "without_label": "unlabelled_feature"}

_CELLS_AT_ONCE = 30_000_000
_VALIDATION_EVERY = 4
_VALIDATION_POINTS = 150
# Their time grows with the square of the rows.
_PAIRWISE = (classifiers.NearestNeighbours, classifiers.RadialSVM, classifiers.Parzen)
_MOST_PAIRWISE_ROWS = 2_500

DEFAULT_META_CLASSIFIERS = {
    **{name: name for name in PAPER_CLASSIFIERS},
    "logistic": classifiers.Logistic(tol=1e-3),
    "extra_trees": classifiers.ExtraTrees(n_estimators=50, min_samples_leaf=5),
}


class PointSample(NamedTuple):
    """Meta-level rows. `rank` is a point's place in a random order of its dataset."""

    X: np.ndarray
    right: np.ndarray
    dataset: np.ndarray
    rank: np.ndarray


def sample_points(results: xr.Dataset, mode: str, most: int, seed: int) -> PointSample:
    """Up to `most` points of each dataset, the same ones for every mode and classifier."""
    lengths, parts = results["n_points"].values, []
    step = max(1, _CELLS_AT_ONCE // (lengths.max() * results.sizes[MODES[mode]]))
    names = list(zip(results["source"].values, results["draw"].values.tolist(), strict=True))
    for first in range(0, len(lengths), step):
        some = slice(first, first + step)
        block = results[[mode, "correct"]].isel(dataset=some, point=slice(lengths[some].max()))
        X, correct = block[mode].values, block["correct"].values
        for offset, length in enumerate(lengths[some]):
            chosen = rng_for(seed, *names[first + offset]).permutation(length)[:most]
            where = np.full(len(chosen), first + offset), np.arange(len(chosen))
            parts.append((X[offset, chosen], correct[offset, chosen] == 1, *where))
    return PointSample(*map(np.concatenate, zip(*parts, strict=True)))


class MetaPredictions(NamedTuple):
    """For each point, whether the base classifier is said to be right, and the chance of that."""

    says_right: np.ndarray
    chances: np.ndarray


@dataclass(frozen=True, eq=False)
class MetaLevel:
    """`families` and `folds` have one entry for each dataset."""

    estimators: Mapping[str, Any]
    families: np.ndarray
    folds: np.ndarray
    max_train: int
    seed: int

    def predictions(self, points: PointSample) -> tuple[dict[str, MetaPredictions], list[str]]:
        """By meta-classifier, with those of "best"; and which that is in each fold."""
        names, size, chosen = [*self.estimators, "best"], len(points.right), []
        found = {name: MetaPredictions(np.ones(size, bool), np.ones(size)) for name in names}
        for _, held in held_out(self.folds[points.dataset]):
            validated = {
                name: self._validated(estimator, points, ~held, held)
                for name, estimator in self.estimators.items()
            }
            chosen.append(min(validated, key=lambda name: validated[name][0]))
            for name, (_, said) in {**validated, "best": validated[chosen[-1]]}.items():
                found[name].says_right[held], found[name].chances[held] = said
        return found, chosen

    def _validated(
        self, estimator: Any, points: PointSample, known: np.ndarray, held: np.ndarray
    ) -> tuple[float, MetaPredictions]:
        """The error on a quarter of the `known` families, and what it says after learning all."""
        aside = np.zeros(len(known), bool)
        families = self.families[points.dataset[known]]
        aside[known] = family_folds(families, _VALIDATION_EVERY, self.seed) == 0
        checked = aside & (points.rank < _VALIDATION_POINTS)
        labels, scores = self._ask(estimator, points, known & ~aside, checked)
        tables = points.dataset[checked]
        error = np.average(labels != points.right[checked], weights=1 / np.bincount(tables)[tables])
        says_right, chances = self._ask(estimator, points, known, held)
        if not gives_probabilities(estimator):
            chances = _platt(scores, points.right[checked], chances)
        return error, MetaPredictions(says_right, chances)

    def _ask(
        self, estimator: Any, points: PointSample, known: np.ndarray, asked: np.ndarray
    ) -> MetaPredictions:
        most = _MOST_PAIRWISE_ROWS if isinstance(estimator, _PAIRWISE) else self.max_train
        # Tables take turns, so that long ones do not drown the others.
        rows = np.flatnonzero(known)[np.argsort(points.rank[known], kind="stable")]
        train = _rows(points, rows[: min(most, self.max_train)])
        if train.codes.min() == train.codes.max():
            always = np.full(asked.sum(), train.codes[0])
            return MetaPredictions(always == 1, 1.0 * always)
        fitted = TrainingSet(train, preprocess=True).fit(estimator)
        found = fitted.predict(_rows(points, np.flatnonzero(asked)), with_scores=True)
        return MetaPredictions(found.labels == 1, np.asarray(found.scores)[:, 1])


def _rows(points: PointSample, rows: np.ndarray) -> Rows:
    X = np.ascontiguousarray(points.X[rows], float)
    coded = Coded(X, np.zeros(X.shape[1], np.int64))
    return Rows(lambda: X, points.right[rows].astype(np.int64), np.arange(2), lambda: coded)


def _platt(scores: np.ndarray, right: np.ndarray, new_scores: np.ndarray) -> np.ndarray:
    """Chances from decision values. Two made-up points keep the fit finite."""
    X, y = np.r_[scores, -1.0, 1.0][:, None], np.r_[right, 0, 1].astype(np.int64)
    rule: Any = classifiers.Logistic().train(X, y, 2).linear_rule()
    return expit(rule[0][0] * new_scores + rule[1]) if rule else np.full(len(new_scores), y.mean())

"""The classifiers in training tasks, drawn at random to stand for users' own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from metadask import classifiers
from metadask.crossval import is_built_in
from metadask.crossval.adaptor import Answers, answers_of

_N_BASE = 5
_BARE_SHARE, _UNSCALED_SHARE = 0.12, 0.2

# Each kind of classifier, how often it is drawn, and its settings.
_BASE_GRIDS: tuple[tuple[str, int, dict[str, Sequence[Any]]], ...] = (
    ("naive_bayes", 4, {"variance_floor": (False, False, True)}),
    ("knn", 4, {"k": (1, 3, 5, 5, 5, 9)}),
    ("tree", 4, {"max_depth": (2, 4, None, None, None)}),
    ("logistic", 4, {"C": (0.02, 0.2, 1.0, 1.0, 1.0, 20.0), "tol": (1e-3,)}),
    ("rbf_svm", 2, {"C": (0.3, 1.0, 1.0, 10.0), "gamma": ("scale", "scale", "scale", 1.0)}),
    ("random_forest", 2, {"n_estimators": (10, 40), "max_depth": (3, None, None)}),
    ("extra_trees", 1, {"n_estimators": (20, 50)}),
    ("lda", 1, {"shrinkage": (0.0, 0.3), "priors": ("frequencies", "equal")}),
    ("qda", 1, {"shrinkage": (0.01, 0.5)}),
    ("pruned_tree", 1, {}),
    ("ripper", 1, {}),
    ("fisher", 1, {}),
    ("nearest_mean", 1, {}),
)
_N_EXTRA = 3

_EXTRA_GRIDS: tuple[tuple[str, dict[str, Sequence[Any]]], ...] = (
    ("logistic", {"C": (0.003, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0)}),
    ("linear_svm", {"C": (0.01, 0.03, 0.1, 1.0, 1.0, 3.0)}),
    ("rbf_svm", {"C": (0.3, 1.0, 1.0, 10.0, 100.0), "gamma": ("scale", "scale", 0.01, 0.1, 1.0)}),
    ("knn", {"k": (1, 3, 5, 5, 9)}),
    ("lda", {"shrinkage": (0.0, 0.1, 0.5, 1.0), "priors": ("frequencies", "equal")}),
    ("qda", {"shrinkage": (0.01, 0.3, 0.8), "priors": ("frequencies", "equal")}),
    ("parzen", {"priors": ("frequencies", "equal")}),
    ("naive_bayes", {"variance_floor": (False,)}),
    ("nearest_mean", {}),
    ("fisher", {}),
    ("tree", {"max_depth": (1, 2, 3, 5, None, None)}),
    ("pruned_tree", {}),
    ("random_forest", {"n_estimators": (10, 30, 60), "max_depth": (2, 4, None, None)}),
    ("extra_trees", {"n_estimators": (20, 60), "min_samples_leaf": (1, 2, 4)}),
)


@dataclass(frozen=True, eq=False)
class BaseClassifier:
    """`scales` undo the standardising of columns, and a `bare` one gives no scores."""

    name: str
    estimator: Any
    scales: Any = 1.0
    bare: bool = False

    def answers(self, X: np.ndarray, y: np.ndarray, n_classes: int, points: np.ndarray) -> Answers:
        X, points = X * self.scales, points * self.scales
        if not is_built_in(self.estimator):
            return answers_of(clone(self.estimator).fit(X, y), points, np.arange(n_classes))
        found = self.estimator.train(X, y, n_classes).predict(points, with_scores=True)
        if self.bare:
            return Answers.bare(found.labels, n_classes)
        return Answers.compiled(self.estimator, found)


def reference_classifiers() -> list[BaseClassifier]:
    """The plain scikit-learn classifiers on which the assessor is judged."""
    return [
        BaseClassifier("naive_bayes", GaussianNB()),
        BaseClassifier("knn", KNeighborsClassifier()),
        BaseClassifier("tree", DecisionTreeClassifier(random_state=0)),
        BaseClassifier("logistic", LogisticRegression(max_iter=300)),
    ]


def _drawn(name: str, grid: dict[str, Sequence[Any]], rng: np.random.Generator) -> Any:
    options = {key: values[int(rng.integers(len(values)))] for key, values in grid.items()}
    return classifiers.get(name, **options)


def random_classifiers(rng: np.random.Generator, width: int) -> list[BaseClassifier]:
    """The base classifiers of one of the assessor's training tasks."""
    odds = np.array([count for _, count, _ in _BASE_GRIDS])
    drawn = []
    for place in rng.choice(len(_BASE_GRIDS), _N_BASE, replace=False, p=odds / odds.sum()):
        name, _, grid = _BASE_GRIDS[place]
        estimator = _drawn(name, grid, rng)
        scales = rng.lognormal(0, 1.5, width) if rng.random() < _UNSCALED_SHARE else 1.0
        drawn.append(BaseClassifier(name, estimator, scales, rng.random() < _BARE_SHARE))
    return drawn


def extra_candidates(rng: np.random.Generator) -> list[Any]:
    """Classifiers outside the panel, from which the selector learns to rank users' own."""
    found = []
    for place in rng.choice(len(_EXTRA_GRIDS), _N_EXTRA, replace=False):
        name, grid = _EXTRA_GRIDS[place]
        estimator = _drawn(name, grid, rng)
        if hasattr(estimator, "random_state"):
            estimator.random_state = 1  # The panel's trees have 0.
        found.append(estimator)
    return found

"""The base classifiers of the assessor's training tasks."""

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

_N_DRAWN = 5
_BARE_SHARE, _UNSCALED_SHARE = 0.12, 0.2

# Each kind of classifier, how often it is drawn, and its settings.
_GRIDS: tuple[tuple[str, int, dict[str, Sequence[Any]]], ...] = (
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


def random_classifiers(rng: np.random.Generator, width: int) -> list[BaseClassifier]:
    odds = np.array([count for _, count, _ in _GRIDS])
    drawn = []
    for place in rng.choice(len(_GRIDS), _N_DRAWN, replace=False, p=odds / odds.sum()):
        name, _, grid = _GRIDS[place]
        options = {key: values[rng.integers(len(values))] for key, values in grid.items()}
        scales = rng.lognormal(0, 1.5, width) if rng.random() < _UNSCALED_SHARE else 1.0
        estimator = classifiers.get(name, **options)
        drawn.append(BaseClassifier(name, estimator, scales, rng.random() < _BARE_SHARE))
    return drawn

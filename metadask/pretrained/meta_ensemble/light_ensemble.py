"""A forest and a logistic regression, which stand in where the members would take too long."""

import numpy as np

from metadask import classifiers
from metadask.classifiers.kernel_ridge.spaces import best_columns
from metadask.tables import Coded, Plan, fit_plan

_MOST_COLUMNS = 100
_FURTHEST = 6.0
_LOGISTIC = classifiers.get("logistic", C=0.5, tol=1e-2, max_iter=15)


class LightEnsemble:
    """`y` holds codes below `n_classes`, some of which may be absent."""

    def __init__(
        self, train: Coded, y: np.ndarray, n_classes: int, seed: int, n_trees: int
    ) -> None:
        plan = fit_plan(train)
        X = plan.apply(train)
        kept = best_columns(X, np.eye(n_classes)[y], _MOST_COLUMNS)
        self.plan = Plan(plan.picks[kept], plan.scales[kept])
        forest = classifiers.get("random_forest", n_estimators=n_trees, random_state=seed % 2**32)
        X = self.encoded(train)
        self.models = [each.train(X, y, n_classes) for each in (forest, _LOGISTIC)]

    def encoded(self, rows: Coded) -> np.ndarray:
        return self.plan.apply(rows).clip(-_FURTHEST, _FURTHEST)

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """``[model, row, class]`` for `encoded` rows."""
        X = np.asfortranarray(X)
        return np.array([model.predict(X, with_scores=True).scores for model in self.models])

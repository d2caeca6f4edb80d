"""A panel of unlike classifiers, whose opinions say how likely each class is."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from metadask import classifiers
from metadask.classifiers.kernel_ridge.shapes import additive, euclidean, laplace, manhattan, matern
from metadask.classifiers.kernel_ridge.spaces import Ranks, best_columns
from metadask.common.seeds import rng_for
from metadask.ensemble import feature_spaces as spaces
from metadask.ensemble.kernel_ridge import KernelRidge
from metadask.tables import Coded, fit_plan

MOST_ROWS = 20_000
_MOST_CELLS = 20_000_000
_MOST_COLUMNS = 200
_FURTHEST = 20.0

# Each forest's space, its kind, its share of the trees, and the share of columns that a node tries.
_FORESTS = {
    "extra_trees": ("all", "extra_trees", 1.0, None),
    "random_forest": ("all", "random_forest", 0.5, None),
    "greedy_trees": ("plain", "extra_trees", 0.4, 0.7),
    "bagged_trees": ("plain", "random_forest", 0.3, 0.6),
    "oblique_trees": ("oblique", "extra_trees", 0.5, None),
}
_ROUGH = {"tol": 1e-2, "max_iter": 15}
_MODELS: dict[str, tuple[str, Any]] = {
    "logistic": ("plain", classifiers.get("logistic", C=30.0, **_ROUGH)),
    "rank_logistic": ("ranks", classifiers.get("logistic", C=0.1, **_ROUGH)),
    "weighted_logistic": ("weighted", classifiers.get("logistic", C=0.3, **_ROUGH)),
    "lda": ("plain", classifiers.get("lda")),
    "qda": ("plain", classifiers.get("qda")),
    "naive_bayes": ("ranks", classifiers.get("naive_bayes")),
    "rbf_svm": ("plain", classifiers.get("rbf_svm", C=3.0)),
}
_KERNELS: dict[str, tuple[str, Callable[..., Any], Callable[..., Any], float]] = {
    "additive_kernel": ("weighted", manhattan, additive, 0.4),
    "laplace_kernel": ("selective", manhattan, laplace, 0.3),
    "whitened_kernel": ("whitened", euclidean, matern, 0.1),
    "learnt_kernel": ("learnt", euclidean, matern, 0.2),
}

FORESTS = tuple(_FORESTS)
MEMBERS = (*_FORESTS, *_MODELS, *_KERNELS)


class Effort(NamedTuple):
    """A factor on the number of trees, and the most rows that the slower members learn from."""

    trees: float = 1.0
    model_rows: int = 3_000
    kernel_rows: int = 600


class Panel:
    def __init__(
        self, train: Coded, y: np.ndarray, n_classes: int, seed: int, effort: Effort
    ) -> None:
        most = min(MOST_ROWS, max(_MOST_CELLS // train.max_width(len(y)), effort.kernel_rows))
        rows = rng_for(seed, "panel").permutation(len(y))[:most]
        train, y = train.take(rows), y[rows]
        self.n_classes, self.seed, self.plan = n_classes, seed % 2**32, fit_plan(train)
        self.n_trees = effort.trees * np.clip(120 * np.sqrt(400 / len(y)), 40, 120)
        self.models: dict[str, Any] = {}
        X, targets = self.plan.apply(train), np.eye(n_classes)[y]
        self._learn_spaces(X, y, targets, effort)
        seen = self._spaces(X)
        for name, (space, *_) in _FORESTS.items():
            if name not in self.models:
                self.models[name] = self._forest(name, seen[space], y)
        few, fewer = slice(effort.model_rows), slice(effort.kernel_rows)
        for name, (space, estimator) in _MODELS.items():
            self.models[name] = estimator.train(
                np.array(seen[space][few], order="C"), y[few], n_classes
            )
        for name, (space, *settings) in _KERNELS.items():
            self.models[name] = KernelRidge(seen[space][fewer].copy(), targets[fewer], *settings)  # type: ignore[arg-type]

    def logits(self, points: Coded) -> np.ndarray:
        """``[member, point, class]``, on scales that a softmax can roughly take as they are."""
        seen, found = self._spaces(self.plan.apply(points)), []
        for name, (space, *_) in _FORESTS.items():
            found.append(np.log(self._scores(name, seen[space]) + 0.01))
        for name, (space, estimator) in _MODELS.items():
            scores = self._scores(name, seen[space])
            found.append(np.log(scores + 1e-4) if estimator.gives_probabilities else 2 * scores)
        found += [5 * self.models[name].scores(seen[how[0]]) for name, how in _KERNELS.items()]
        logits = np.nan_to_num(np.array(found), neginf=-1e3)
        return np.maximum(logits - logits.max(axis=2, keepdims=True), -_FURTHEST)

    def places(self, points: Coded) -> np.ndarray:
        """Coordinates in which near rows tend to share a class."""
        return self._spaces(self.plan.apply(points))["weighted"]

    def _scores(self, name: str, X: np.ndarray) -> np.ndarray:
        return self.models[name].predict(np.asfortranarray(X), with_scores=True).scores

    def _learn_spaces(
        self, X: np.ndarray, y: np.ndarray, targets: np.ndarray, effort: Effort
    ) -> None:
        self.columns = best_columns(X, targets, _MOST_COLUMNS)
        plain, fewer = X[:, self.columns], slice(effort.kernel_rows)
        self.ranks = Ranks(plain[: effort.model_rows])
        self.models["greedy_trees"] = self._forest("greedy_trees", plain, y)
        self.relevance = spaces.relevance(self.models["greedy_trees"], plain.shape[1])
        self.whitening, self.oblique = spaces.discriminant_axes(plain, targets)
        tamed = _tamed(plain[fewer], self.ranks.own[fewer])
        self.metric = spaces.learnt_metric(tamed, targets[fewer])

    def _spaces(self, X: np.ndarray) -> dict[str, np.ndarray]:
        plain = X[:, self.columns].clip(-_FURTHEST, _FURTHEST)
        ranks = self.ranks.of(plain)
        tamed = _tamed(plain, ranks)
        return {
            "all": X,
            "plain": plain,
            "ranks": ranks,
            # Rounded, so that the last bits of a product cannot send equal rows different ways.
            "oblique": np.c_[plain, (plain @ self.oblique).round(6)],
            "weighted": tamed * np.sqrt(self.relevance),
            "selective": tamed * self.relevance,
            "whitened": plain @ self.whitening,
            "learnt": tamed @ self.metric,
        }

    def _forest(self, name: str, X: np.ndarray, y: np.ndarray) -> Any:
        _, kind, share, tried = _FORESTS[name]
        width = X.shape[1]
        forest = classifiers.get(
            kind,
            n_estimators=round(share * self.n_trees),
            max_features=min(width, max(2, min(int(tried * width), 30))) if tried else "sqrt",
            min_samples_leaf=2 if name == "greedy_trees" else 1,
            random_state=(self.seed + FORESTS.index(name) + 1) % 2**32,
        )
        return forest.train(np.ascontiguousarray(X), y, self.n_classes)


def _tamed(plain: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Halfway to the ranks, which shortens long tails."""
    return (plain.clip(-6, 6) + ranks) / 2

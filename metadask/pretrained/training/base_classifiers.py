"""The classifiers that stand for users' own in training tasks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from metadask import classifiers
from metadask.ensemble.members.smooth import SmallNetwork

N_EXTRA = 3

# Each kind of classifier, how often it is drawn, and its settings.
_GRIDS: dict[str, tuple[int, dict[str, Sequence[Any]]]] = {
    "logistic": (3, {"C": (0.003, 0.03, 0.1, 0.3, 1.0, 1.0, 10.0, 100.0), "tol": (1e-3,)}),
    "linear_svm": (1, {"C": (0.01, 0.03, 0.1, 1.0, 1.0)}),
    "rbf_svm": (2, {"C": (0.3, 1.0, 1.0, 10.0, 100.0), "gamma": ("scale", "scale", 0.01, 1.0)}),
    "knn": (3, {"k": (1, 3, 5, 5, 5, 9)}),
    "lda": (1, {"shrinkage": (0.0, 0.1, 0.5, 1.0), "priors": ("frequencies", "equal")}),
    "qda": (1, {"shrinkage": (0.01, 0.3, 0.8), "priors": ("frequencies", "equal")}),
    "parzen": (1, {"priors": ("frequencies", "equal")}),
    "naive_bayes": (2, {"variance_floor": (False,)}),
    "nearest_mean": (1, {}),
    "fisher": (1, {}),
    "tree": (3, {"max_depth": (1, 2, 3, 5, None, None, None)}),
    "pruned_tree": (1, {}),
    "random_forest": (
        2,
        {"n_estimators": (10, 30, 60), "max_depth": (2, 4, None, None), "random_state": (9,)},
    ),
    "extra_trees": (
        1,
        {"n_estimators": (20, 60), "min_samples_leaf": (1, 2, 4), "random_state": (9,)},
    ),
    "boosting": (
        3,
        {
            "n_estimators": (30, 60, 100),
            "learning_rate": (0.05, 0.1, 0.3),
            "max_leaf_nodes": (2, 8, 31),
            "max_features": (0.3, 1.0),
        },
    ),
    "network": (1, {"width": (16, 64), "steps": (15, 40), "rate": (0.01, 0.05)}),
}


def extra_candidates(rng: np.random.Generator) -> list[Any]:
    odds = np.array([count for count, _ in _GRIDS.values()])
    found = []
    for name in rng.choice(list(_GRIDS), N_EXTRA, replace=False, p=odds / odds.sum()):
        make: Callable[..., Any] = partial(classifiers.get, name)
        options = {key: each[int(rng.integers(len(each)))] for key, each in _GRIDS[name][1].items()}
        found.append((SmallNetwork if name == "network" else make)(**options))
    return found

"""Classifiers outside the panel, from which the selector learns to rank users' own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metadask import classifiers

_N_DRAWN = 3

_GRIDS: tuple[tuple[str, dict[str, Sequence[Any]]], ...] = (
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


def extra_candidates(rng: np.random.Generator) -> list[Any]:
    found = []
    for place in rng.choice(len(_GRIDS), _N_DRAWN, replace=False):
        name, grid = _GRIDS[place]
        options = {key: values[rng.integers(len(values))] for key, values in grid.items()}
        estimator = classifiers.get(name, **options)
        if hasattr(estimator, "random_state"):
            estimator.random_state = 1  # The panel's trees have 0.
        found.append(estimator)
    return found

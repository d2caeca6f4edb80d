"""Which members there are."""

from typing import Any, NamedTuple

from metadask import classifiers
from metadask.classifiers.kernel_ridge.shapes import euclidean, laplace, manhattan, matern
from metadask.ensemble.members.smooth import KernelMachine, OneAxis, SmallNetwork
from metadask.ensemble.members.sparse_probit import SparseProbit

MEMBERS_VERSION = 1
"""Saved ensembles refit the members. So a change to them gets a new number, and keeps the old."""

MOST_ROWS = 20_000
"""No member learns from more."""

STANDARD: dict[str, tuple[str, dict[str, Any]]] = {
    "logistic": ("logistic", {}),
    "linear_svm": ("linear_svm", {"C": 0.3}),
    "lda": ("lda", {}),
    "qda": ("qda", {}),
    "naive_bayes": ("naive_bayes", {}),
    "knn": ("knn", {}),
    "rbf_svm": ("rbf_svm", {"C": 3.0}),
    "kernel_ridge": ("kernel_ridge", {}),
    "random_forest": ("random_forest", {}),
    "extra_trees": ("extra_trees", {}),
    "bagged_trees": ("random_forest", {"n_estimators": 50, "max_features": 0.6}),
}
"""Built-in classifiers on the usual preprocessing. They are the selector's candidates too."""


class Recipe(NamedTuple):
    """A classifier, the space that it sees, and the most rows that it learns from."""

    space: str
    classifier: Any
    most_rows: int = MOST_ROWS


def special_members(n_rows: int) -> dict[str, Recipe]:
    """Members that see the table in a learnt space. The first is the forest that ranks columns."""
    # Boosting and the network can afford to fit more closely as the rows grow.
    growth = min(max(n_rows / 200, 1) ** 0.5, 4)
    get, rough = classifiers.get, {"tol": 1e-2, "max_iter": 15}
    forest = get("random_forest", n_estimators=60, min_samples_leaf=4, random_state=4)
    trees = {"n_estimators": round(50 * growth), "max_leaf_nodes": round(8 * growth)}
    return {
        "greedy_trees": Recipe("plain", None),
        "smooth_forest": Recipe("encoded", forest),
        "boosting": Recipe("encoded", get("boosting", max_features=0.3, **trees)),
        "rank_logistic": Recipe("ranks", get("logistic", C=0.1, **rough), 3_000),
        "weighted_logistic": Recipe("weighted", get("logistic", C=0.3, **rough), 3_000),
        "sparse_additive": Recipe("bent", SparseProbit(), 2_000),
        "sparse_pairs": Recipe("pairs", SparseProbit(), 2_000),
        "one_axis": Recipe("weighted", OneAxis()),
        "network": Recipe("weighted", SmallNetwork(steps=round(40 * growth)), 3_000),
        "laplace_kernel": Recipe("selective", KernelMachine(manhattan, laplace, 0.3), 600),
        "whitened_kernel": Recipe("whitened", KernelMachine(euclidean, matern, 0.1), 600),
    }


SPECIAL = special_members(0)
MEMBERS = (*STANDARD, *SPECIAL)

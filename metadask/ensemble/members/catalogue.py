"""Which members there are."""

from typing import Any, NamedTuple

from metadask import classifiers
from metadask.classifiers.kernel_ridge.shapes import additive, euclidean, laplace, manhattan, matern
from metadask.ensemble.members.smooth import KernelMachine, OneAxis, SmallNetwork
from metadask.ensemble.members.spaces import KERNEL_ROWS
from metadask.ensemble.members.sparse_probit import SparseProbit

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
    most_rows: int = 20_000


_ROUGH = {"tol": 1e-2, "max_iter": 15}
_get = classifiers.get

SPECIAL: dict[str, Recipe] = {
    "greedy_trees": Recipe("plain", None),
    "oblique_trees": Recipe("oblique", _get("extra_trees", n_estimators=50, random_state=2)),
    "smooth_trees": Recipe(
        "encoded",
        _get("extra_trees", n_estimators=60, min_samples_leaf=4, max_features=0.5, random_state=3),
    ),
    "smooth_forest": Recipe(
        "encoded", _get("random_forest", n_estimators=60, min_samples_leaf=4, random_state=4)
    ),
    "boosting": Recipe(
        "encoded", _get("boosting", n_estimators=50, max_leaf_nodes=8, max_features=0.3)
    ),
    "boosted_stumps": Recipe(
        "encoded",
        _get("boosting", n_estimators=80, max_leaf_nodes=2, max_features=0.3, learning_rate=0.15),
    ),
    "loose_logistic": Recipe("plain", _get("logistic", C=30.0, **_ROUGH), 3_000),
    "rank_logistic": Recipe("ranks", _get("logistic", C=0.1, **_ROUGH), 3_000),
    "weighted_logistic": Recipe("weighted", _get("logistic", C=0.3, **_ROUGH), 3_000),
    "rank_bayes": Recipe("ranks", _get("naive_bayes")),
    "sparse_linear": Recipe("tamed", SparseProbit(), 2_000),
    "sparse_additive": Recipe("bent", SparseProbit(), 2_000),
    "one_axis": Recipe("weighted", OneAxis()),
    "network": Recipe("weighted", SmallNetwork(), 3_000),
    "additive_kernel": Recipe("weighted", KernelMachine(manhattan, additive, 0.4), KERNEL_ROWS),
    "laplace_kernel": Recipe("selective", KernelMachine(manhattan, laplace, 0.3), KERNEL_ROWS),
    "whitened_kernel": Recipe("whitened", KernelMachine(euclidean, matern, 0.1), KERNEL_ROWS),
    "learnt_kernel": Recipe("learnt", KernelMachine(euclidean, matern, 0.2), KERNEL_ROWS),
}
"""Members that see the table in a learnt space. The first is the forest that ranks the columns."""

MEMBERS = (*STANDARD, *SPECIAL)

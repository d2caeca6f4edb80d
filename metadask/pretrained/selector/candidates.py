"""The default candidates.

They are also the panel by which any other candidate is described, so the shipped selector must be
retrained if they change.
"""

from operator import itemgetter
from typing import Any

from metadask import classifiers
from metadask.common.names import by_name
from metadask.crossval.estimators import named_estimators, named_specs
from metadask.ensemble.blend import Blend

_SINGLE: dict[str, tuple[str, dict[str, Any]]] = {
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
_BLENDS = {
    "linear_blend": ("logistic", "linear_svm", "lda"),
    "tree_blend": ("random_forest", "extra_trees", "bagged_trees"),
    "blend": ("logistic", "lda", "rbf_svm", "random_forest", "extra_trees", "bagged_trees"),
    "kernel_blend": ("kernel_ridge", "tree_blend"),
}

_ALL = "default"

PANEL = (*_SINGLE, *_BLENDS)
N_SINGLE = len(_SINGLE)


def default_candidates(metric: str) -> dict[str, Any]:
    """Unfitted estimators by name. For balanced error they make up for unequal classes."""
    plain: dict[str, Any] = {
        name: classifiers.get(kind, **options) for name, (kind, options) in _SINGLE.items()
    }
    for name, members in _BLENDS.items():
        plain[name] = Blend([plain[member] for member in members])
    if metric != "balanced_error":
        return plain
    # Not knn: its smoothed votes would hand every doubtful point to the rarest class.
    return plain | {
        name: Blend([plain[member] for member in _BLENDS.get(name, [name])], balanced=True)
        for name in plain
        if name != "knn"
    }


def resolve_candidates(specs: Any, metric: str, seed: int) -> dict[str, Any]:
    """Like `named_estimators`, where a default's name means that default, and "default" all."""
    defaults = default_candidates(metric)
    pairs: list[tuple[str, Any]] = []
    for name, spec in named_specs(_ALL if specs is None else specs).items():
        if not isinstance(spec, str):
            pairs.append((name, spec))
        elif spec == _ALL:
            pairs += defaults.items()
        else:
            pairs.append((name, defaults.get(spec, spec)))
    distinct = by_name("classifier", pairs, itemgetter(0)).values()
    return named_estimators(dict(distinct), seed)

"""The default candidates.

They are also the panel by which any other candidate is described, so the shipped weights must be
retrained if they change.
"""

from operator import itemgetter
from typing import Any

from metadask import classifiers
from metadask.common.names import by_name
from metadask.crossval.estimators import named_estimators, named_specs, resolve_estimator
from metadask.ensemble.blend import Blend
from metadask.ensemble.members.catalogue import STANDARD

BLENDS = {
    "linear_blend": ("logistic", "linear_svm", "lda"),
    "tree_blend": ("random_forest", "extra_trees", "bagged_trees"),
    "blend": ("logistic", "lda", "rbf_svm", "random_forest", "extra_trees", "bagged_trees"),
    "kernel_blend": ("kernel_ridge", "tree_blend"),
}

ALL = "default"
# Its smoothed votes would hand every doubtful point to the rarest class.
NEVER_BALANCED = "knn"

PANEL = (*STANDARD, *BLENDS)
N_SINGLE = len(STANDARD)


def default_candidates(metric: str) -> dict[str, Any]:
    """Unfitted estimators by name. For balanced error they make up for unequal classes."""
    plain: dict[str, Any] = {
        name: classifiers.get(kind, **options) for name, (kind, options) in STANDARD.items()
    }
    for name, members in BLENDS.items():
        plain[name] = Blend([plain[member] for member in members])
    if metric != "balanced_error":
        return plain
    return plain | {
        name: Blend([plain[member] for member in BLENDS.get(name, [name])], balanced=True)
        for name in plain
        if name != NEVER_BALANCED
    }


def resolve_candidates(specs: Any, metric: str, seed: int) -> dict[str, Any]:
    """Like `named_estimators`, where a default's name means that default, and "default" all."""
    defaults = default_candidates(metric)
    pairs: list[tuple[str, Any]] = []
    for name, spec in named_specs(ALL if specs is None else specs).items():
        if not isinstance(spec, str):
            pairs.append((name, spec))
        elif spec == ALL:
            pairs += defaults.items()
        else:
            pairs.append((name, defaults.get(spec, spec)))
    distinct = by_name("classifier", pairs, itemgetter(0)).values()
    return named_estimators(dict(distinct), seed)


def resolve_classifier(spec: Any, seed: int) -> Any:
    """Like `resolve_estimator`, and a name may also be one that only a default candidate has."""
    if isinstance(spec, str) and spec in PANEL and spec not in classifiers.CLASSIFIERS:
        spec = default_candidates("error")[spec]
    return resolve_estimator(spec, seed)

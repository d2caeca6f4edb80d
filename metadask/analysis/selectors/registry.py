"""The selectors by name."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sklearn.base import is_regressor

from metadask.analysis.selectors.adapted import DuckSelector, FunctionSelector, Regression
from metadask.analysis.selectors.base import Selector
from metadask.analysis.selectors.baselines import LowestCV, MostCommon, Oracle, Random, SingleBest
from metadask.analysis.selectors.checked import CheckedSelector
from metadask.analysis.selectors.hybrid import Hybrid
from metadask.analysis.selectors.pairwise import Pairwise
from metadask.analysis.selectors.procedures import BestEstimate, OneStandardError
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import META_LDA, Winner
from metadask.common.checks import one_of
from metadask.common.names import by_name, class_name, look_up
from metadask.crossval import resolve_estimator

# Every test dataset is compared with every neighbour, and the SVM holds all pairs.
_MOST_NEIGHBOURS, _MOST_SVM_DATASETS = 2_000, 4_000


def _lda() -> Selector:
    """A linear discriminant that predicts the winner."""
    return Winner(META_LDA)


def _knn() -> Selector:
    """Nearest neighbours that predict the winner, with k chosen by leave-one-out."""
    return Winner("knn", max_train=_MOST_NEIGHBOURS)


def _linear_svm() -> Selector:
    """A linear SVM that predicts the winner."""
    return Winner("linear_svm", max_train=_MOST_SVM_DATASETS)


SELECTORS: dict[str, Callable[[], Selector]] = {
    "cv": LowestCV,
    "one_se": OneStandardError,
    "single_best": SingleBest,
    "most_common": MostCommon,
    "random": Random,
    "oracle": Oracle,
    "lda": _lda,
    "knn": _knn,
    "linear_svm": _linear_svm,
    "pairwise": Pairwise,
    "hybrid": Hybrid,
    "regret": Regret,
}


def named_selectors(specs: Any, procedures: Sequence[str] = ()) -> dict[str, Selector]:
    """By name, from all that `evaluate` accepts, for results that hold these `procedures`."""
    known = SELECTORS | {n: partial(BestEstimate, n) for n in procedures if n not in SELECTORS}
    named = by_name("selector", specs, lambda spec: getattr(spec, "__name__", class_name(spec)))
    found = {
        name: look_up("selector", spec, known)() if isinstance(spec, str) else _checked(name, spec)
        for name, spec in named.items()
    }
    for selector in found.values():
        for procedure in selector.procedures:
            one_of("procedure", procedure, procedures)
    return found


def _checked(name: str, spec: Any) -> Selector:
    # Evaluation knows the first two by their classes.
    is_safe = isinstance(spec, Oracle | CheckedSelector) or type(spec) is Random
    return spec if is_safe else CheckedSelector(name, _adapted(spec))


def _adapted(spec: Any) -> Selector:
    if isinstance(spec, Selector):
        return spec
    if not isinstance(spec, type):
        if hasattr(spec, "losses"):
            return DuckSelector(spec)
        if hasattr(spec, "__sklearn_tags__") and is_regressor(spec):
            return Regression(spec)
        if callable(spec) and not hasattr(spec, "fit"):
            return FunctionSelector(spec)
    resolve_estimator(spec, seed=0)
    return Winner(spec)

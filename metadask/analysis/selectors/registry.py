"""The selectors by name."""

from collections.abc import Callable
from typing import Any

from metadask.analysis.selectors.base import Selector
from metadask.analysis.selectors.baselines import LowestCV, MostCommon, Oracle, Random, SingleBest
from metadask.analysis.selectors.checked import CheckedSelector
from metadask.analysis.selectors.hybrid import Hybrid
from metadask.analysis.selectors.pairwise import Pairwise
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import META_LDA, Winner
from metadask.common.names import by_name, look_up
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


def named_selectors(specs: Any) -> dict[str, Selector]:
    """Selectors by name, from names, selectors and classifiers, or from a dict of them."""
    return {name: _selector(name, spec) for name, spec in by_name("selector", specs).items()}


def _selector(name: str, spec: Any) -> Selector:
    if isinstance(spec, str):
        return look_up("selector", spec, SELECTORS)()
    if not isinstance(spec, Selector):
        resolve_estimator(spec, seed=0)
        spec = Winner(spec)
    # Evaluation knows the first two by their classes.
    is_safe = isinstance(spec, Oracle | CheckedSelector) or type(spec) is Random
    return spec if is_safe else CheckedSelector(name, spec)

"""Decision values for pairs of classes, as an SVC with ``decision_function_shape="ovo"`` gives.

Three classes make three pairs, so the shape alone does not give them away.
"""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

_SHAPE = "decision_function_shape"
# Where scikit-learn's wrappers keep the fitted estimator whose decisions they pass on.
_DELEGATES = ("best_estimator_", "final_estimator_", "estimator_")


def decides_by_pairs(fitted: Any) -> bool:
    if isinstance(fitted, Pipeline):
        return decides_by_pairs(fitted[-1])
    if hasattr(fitted, _SHAPE):
        return getattr(fitted, _SHAPE) == "ovo"
    for name in _DELEGATES:
        if hasattr(fitted, name):
            return decides_by_pairs(getattr(fitted, name))
    return not type(fitted).__module__.startswith("sklearn.") and mentions_pairs(fitted)


def mentions_pairs(estimator: Any) -> bool:
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return "ovo" in [value for name, value in parameters.items() if name.endswith(_SHAPE)]


def by_class(pairs: np.ndarray, n_classes: int) -> np.ndarray:
    """What "ovr" gives: each class's wins, and its summed margins squeezed to settle ties."""
    wins, margins = np.zeros((2, len(pairs), n_classes))
    for (first, second), margin in zip(combinations(range(n_classes), 2), pairs.T, strict=True):
        wins[:, first] += margin >= 0
        wins[:, second] += margin < 0
        margins[:, first] += margin
        margins[:, second] -= margin
    return wins + margins / (3 * (np.abs(margins) + 1))

"""A classifier for each setting of an estimator's parameters."""

from itertools import product
from typing import Any

import numpy as np

from metadask import classifiers
from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.crossval.estimators import checked_clone


def grid(name: str, estimator: Any, /, **values: Any) -> dict[str, Any]:
    """Classifiers for a study, one for each combination of the values.

    Parameters
    ----------
    name : str
        Each classifier's name starts with it, as in "svm C=0.1 gamma=1".
    estimator : a scikit-learn estimator, or the name of a built-in classifier
    **values : a list of values for each parameter, or a single one
        A pipeline's parameters are named ``step__parameter``.

    Returns
    -------
    dict
        Unfitted copies by name. The last parameter varies fastest.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> list(md.grid("svm", SVC(), C=[0.1, 10], gamma=1))
    ['svm C=0.1 gamma=1', 'svm C=10 gamma=1']
    """
    base = checked_clone(classifiers.get(estimator) if isinstance(estimator, str) else estimator)
    for key in values.keys() - base.get_params().keys():
        raise unknown_name(f"parameter of {type(base).__name__}:", key, base.get_params())
    found: dict[str, Any] = {}
    for setting in product(*(_choices(key, given) for key, given in values.items())):
        parameters = dict(zip(values, setting, strict=True))
        label = " ".join([name, *(f"{key}={_text(value)}" for key, value in parameters.items())])
        if label in found:
            raise MetadaskError(f"Two settings of the grid are both named {label!r}.")
        found[label] = checked_clone(checked_clone(base).set_params(**parameters))
    return found


def _choices(key: str, given: Any) -> list[Any]:
    if not isinstance(given, list | tuple | range | np.ndarray):
        return [given]
    if not len(given):
        raise MetadaskError(f"The grid needs at least one value of {key}.")
    return given.tolist() if isinstance(given, np.ndarray) else list(given)


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else " ".join(str(value).split())

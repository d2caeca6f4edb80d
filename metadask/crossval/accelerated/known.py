"""The scikit-learn estimators that the compiled route knows, and the values that it takes.

A parameter that is not listed must have its default. That includes any that a later scikit-learn
adds. A value that scikit-learn would refuse is not taken either, so that it gets to refuse it.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC

from metadask.crossval.accelerated import gaussian, linear, transforms
from metadask.crossval.accelerated.batch import Learner
from metadask.crossval.accelerated.neighbours import NeighbourVote
from metadask.crossval.accelerated.search import GridPoint, Search
from metadask.crossval.accelerated.svc import Svc
from metadask.crossval.adaptor import score_kind
from metadask.crossval.estimators import Accelerated

Test = Callable[[Any], Any]


class Unsupported(Exception):
    """Why an estimator takes the ordinary route."""


def _among(*allowed: str | None) -> Test:
    return lambda value: isinstance(value, str | None) and value in allowed


def _either(*tests: Test) -> Test:
    return lambda value: any(test(value) for test in tests)


def _real(least: float, most: float = 1e300) -> Test:
    return lambda value: isinstance(value, Real) and least <= float(value) <= most


def _whole(least: float, most: float = 2**32 - 1) -> Test:
    return lambda value: isinstance(value, Integral) and least <= int(value) <= most


def _span(test: Test) -> Test:
    return lambda v: isinstance(v, tuple) and len(v) == 2 and all(map(test, v)) and v[0] < v[1]


def _flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _shares(value: Any) -> bool:
    is_list = isinstance(value, list | tuple | np.ndarray) and np.ndim(value) == 1
    return is_list and all(map(_POSITIVE, value)) and abs(sum(value) - 1) < 1e-9


def _repeatable(cv: Any) -> bool:
    if type(cv) not in [getattr(model_selection, name) for name in _SPLITTERS.split()]:
        return False
    is_random = hasattr(cv, "random_state") and getattr(cv, "shuffle", True)
    return not is_random or _whole(0)(cv.random_state)


_SPLITTERS = """KFold StratifiedKFold RepeatedKFold RepeatedStratifiedKFold ShuffleSplit
    StratifiedShuffleSplit LeaveOneOut TimeSeriesSplit"""
_NONE, _POSITIVE, _ANY_SIZE = _among(None), _real(1e-300), _real(0)
_SEED, _JOBS = _either(_NONE, _whole(0)), _either(_NONE, _whole(1), _whole(-1000, -1))
_WEIGHT, _PRIORS = _among(None, "balanced"), _either(_NONE, _shares)
_SHRINKAGE = _either(_among(None, "auto"), _real(0, 1))


def _known(kind: type, **tests: Test) -> tuple[type, dict[str, Test]]:
    """Parameters with a test that are no field of `kind` have no bearing on the answers."""
    return kind, tests


# fmt: off
_KNOWN: dict[type, tuple[type, dict[str, Test]]] = {
    LogisticRegression: _known(
        linear.LogisticLbfgs, C=_real(1e-300, np.inf), tol=_ANY_SIZE, max_iter=_whole(1),
        fit_intercept=_flag, class_weight=_WEIGHT, penalty=_among("l2"), random_state=_SEED,
        n_jobs=_JOBS, alpha=_POSITIVE),
    RidgeClassifier: _known(
        linear.Ridge, alpha=_ANY_SIZE, fit_intercept=_flag, class_weight=_WEIGHT,
        solver=_among("cholesky"), random_state=_SEED),
    LinearDiscriminantAnalysis: _known(
        gaussian.Lda, solver=_among("lsqr", "eigen"), shrinkage=_SHRINKAGE, priors=_PRIORS,
        tol=_ANY_SIZE, store_covariance=_flag),
    QuadraticDiscriminantAnalysis: _known(
        gaussian.Qda, solver=_among("eigen"), shrinkage=_SHRINKAGE, priors=_PRIORS,
        reg_param=_real(0, 1), tol=_ANY_SIZE, store_covariance=_flag),
    GaussianNB: _known(gaussian.Bayes, priors=_PRIORS, var_smoothing=_ANY_SIZE),
    NearestCentroid: _known(gaussian.Centroid, priors=_either(_among("empirical"), _shares)),
    KNeighborsClassifier: _known(
        NeighbourVote, n_neighbors=_whole(1), weights=_among("distance"),
        metric=_among("euclidean", "l2", "manhattan", "cityblock", "l1"),
        p=_either(_real(1, 1), _real(2, 2)), algorithm=_among("brute", "kd_tree", "ball_tree"),
        leaf_size=_whole(1), n_jobs=_JOBS),
    SVC: _known(
        Svc, C=_POSITIVE, kernel=_among("linear", "poly"), degree=_whole(1, 10),
        gamma=_either(_among("auto"), _POSITIVE), coef0=_ANY_SIZE, shrinking=_flag, tol=_POSITIVE,
        class_weight=_WEIGHT, break_ties=_flag, cache_size=_POSITIVE, random_state=_SEED,
        probability=lambda value: value is False),
    SimpleImputer: _known(
        transforms.Impute, strategy=_among("median", "most_frequent", "constant"),
        fill_value=lambda value: type(value) is int and abs(value) < 2**31,
        keep_empty_features=_flag),
    StandardScaler: _known(transforms.Standardise, with_mean=_flag, with_std=_flag),
    MinMaxScaler: _known(transforms.ScaleToRange, feature_range=_span(_real(-1e300)), clip=_flag),
    MaxAbsScaler: _known(transforms.ScaleByLargest),
    RobustScaler: _known(
        transforms.ScaleByQuantiles, with_centering=_flag, with_scaling=_flag,
        quantile_range=_span(_real(0, 100)), unit_variance=_flag),
    PCA: _known(
        transforms.Project, n_components=_either(_whole(1), _real(1e-9, 1 - 1e-9)), whiten=_flag,
        svd_solver=_among("full", "covariance_eigh"), random_state=_SEED),
}
_OF_SEARCH = {
    "estimator": lambda _: True, "param_grid": lambda _: True, "n_jobs": _JOBS,
    "cv": _either(_whole(2), _repeatable), "scoring": _among(*get_scorer_names()),
    "error_score": _among("raise"), "verbose": _whole(0), "return_train_score": _flag,
}
# fmt: on


def translate(estimator: Any) -> Accelerated:
    """The estimator with what stands for it on the compiled route. Raises `Unsupported`."""
    *steps, last = map(_part, _flattened(estimator))
    if not isinstance(last, Learner) or any(isinstance(step, Learner) for step in steps):
        raise Unsupported("the pipeline is not transformers and then a classifier")
    return Accelerated(estimator, transforms.Chain(tuple(steps), last))


def _flattened(estimator: Any) -> Iterator[Any]:
    if type(estimator) is not Pipeline:
        yield estimator
        return
    *steps, (_, last) = _checked(estimator, {"steps": bool})["steps"]
    for _, step in steps:
        if not _among(None, "passthrough")(step):
            yield from _flattened(step)
    yield from _flattened(last)


def _part(estimator: Any) -> Any:
    if type(estimator) is GridSearchCV:
        return _search(estimator)
    if type(estimator) not in _KNOWN:
        raise Unsupported(f"{type(estimator).__name__} has no compiled form")
    kind, tests = _KNOWN[type(estimator)]
    values = _checked(estimator, tests)
    if kind is linear.LogisticLbfgs and "alpha" in values:
        values["C"] = _inverse_strength(values)
    if lacking := [field.name for field in fields(kind) if field.name not in values]:
        raise Unsupported(f"this scikit-learn's {type(estimator).__name__} has no {lacking[0]}")
    given = [values[field.name] for field in fields(kind)]
    return kind(*(tuple(each) if np.ndim(each) else each for each in given))


def _inverse_strength(values: dict[str, Any]) -> float:
    """From scikit-learn 1.10, a logistic regression takes ``alpha = 1 / C``, or else C."""
    if not isinstance(values.get("C"), Real):
        return 1 / values["alpha"]
    if values["alpha"] != 1:
        raise Unsupported("LogisticRegression has both alpha and C")
    return values["C"]


def _search(search: GridSearchCV) -> Search:
    _checked(search, _OF_SEARCH)
    try:
        grid = list(ParameterGrid(search.param_grid))
        estimators = [clone(search.estimator).set_params(**clone(p, safe=False)) for p in grid]
    except (ValueError, TypeError, AttributeError) as error:
        raise Unsupported("the grid does not fit its estimator") from error
    candidates = [translate(each) for each in estimators]
    if {score_kind(each) for each in estimators} != {score_kind(search)}:
        raise Unsupported("the grid's candidates give different kinds of score")
    if any(isinstance(each.chain.last, Search) for each in candidates):
        raise Unsupported("there is a search within the search")
    cv = int(search.cv or 5) if isinstance(search.cv, Integral | None) else search.cv
    settings = [GridPoint(*pair) for pair in zip(grid, candidates, strict=True)]
    return Search(settings, cv, search.scoring, search.error_score != "raise")


def _checked(estimator: Any, tests: dict[str, Test]) -> dict[str, Any]:
    """Its parameters, if each has its default or passes its test."""
    kind: type = type(estimator)
    name, values = kind.__name__, estimator.get_params(deep=False)
    for key, value in values.items():
        default = _defaults(kind)[key]
        is_default = type(value) is type(default) and repr(value) == repr(default)
        if not (is_default or (key in tests and tests[key](value))):
            raise Unsupported(f"this value of {name}'s {key} has no compiled form")
    # Callbacks and requests for metadata are kept beside the parameters.
    if any(key.startswith("_") and key != "_sklearn_output_config" for key in vars(estimator)):
        raise Unsupported(f"{name} has settings beyond its parameters")
    return values


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(kind).parameters.items()}

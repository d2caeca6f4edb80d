"""The built-in classifiers by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.boosting.estimator import Boosting
from metadask.classifiers.gaussian.lda import LinearDiscriminant
from metadask.classifiers.gaussian.naive_bayes import NaiveBayes
from metadask.classifiers.gaussian.qda import QuadraticDiscriminant
from metadask.classifiers.kernel_ridge.committee import RidgeCommittee
from metadask.classifiers.linear.fisher import Fisher
from metadask.classifiers.linear.logistic import Logistic
from metadask.classifiers.linear.nearest_mean import NearestMean
from metadask.classifiers.neighbours.knn import NearestNeighbours
from metadask.classifiers.neighbours.parzen import Parzen
from metadask.classifiers.ripper.estimator import Ripper
from metadask.classifiers.svm.estimators import LinearSVM, RadialSVM
from metadask.classifiers.trees.estimators import ExtraTrees, PrunedTree, RandomForest, Tree
from metadask.classifiers.trees.stump import Stump
from metadask.common.names import look_up, unknown_name

CLASSIFIERS: dict[str, Callable[[], CompiledClassifier]] = {
    "nearest_mean": NearestMean,
    "1nn": partial(NearestNeighbours, k=1),
    "knn": NearestNeighbours,
    "fisher": Fisher,
    "lda": LinearDiscriminant,
    "qda": QuadraticDiscriminant,
    "parzen": Parzen,
    "stump": Stump,
    "linear_svm": LinearSVM,
    "rbf_svm": RadialSVM,
    "kernel_ridge": RidgeCommittee,
    "logistic": Logistic,
    "naive_bayes": NaiveBayes,
    "tree": Tree,
    "pruned_tree": PrunedTree,
    "random_forest": RandomForest,
    "extra_trees": ExtraTrees,
    "ripper": Ripper,
    "boosting": Boosting,
}

_THESIS_SETTINGS: dict[str, dict[str, Any]] = {
    "knn": {"max_k": None},
    "fisher": {"multi_class": "sigmoid"},
    "lda": {"shrinkage": 0.0, "pooling": "priors"},
    "qda": {"shrinkage": 0.0},
    "parzen": {"width": "prtools"},
    "linear_svm": {"multi_class": "sigmoid"},
    "rbf_svm": {"gamma": 1.0, "multi_class": "sigmoid"},
}


def names() -> list[str]:
    """The names that `get` knows.

    Examples
    --------
    >>> md.classifiers.names()[:3]
    ['nearest_mean', '1nn', 'knn']
    """
    return list(CLASSIFIERS)


def get(name: str, **params: Any) -> CompiledClassifier:
    """A new, unfitted scikit-learn estimator.

    Parameters
    ----------
    name : str
        One of `names`.
    **params
        Parameters of the estimator. The defaults suit standardised features.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> round(md.classifiers.get("rbf_svm", C=10).fit(X, y).score(X, y), 2)
    0.99
    """
    estimator = look_up("classifier", name, CLASSIFIERS)()
    known = estimator.get_params() if params else {}
    for key, value in params.items():
        if key not in known:
            raise unknown_name(f"{name} parameter", key, known)
        setattr(estimator, key, value)
    estimator.check_parameters()
    return estimator


def thesis(name: str, **params: Any) -> CompiledClassifier:
    """Like `get`, but starting from the PRTools settings that the thesis used.

    They differ from the defaults in these ways:

    - "knn" tries every k.
    - "lda" and "qda" do not shrink their covariances, and "lda" pools them by the priors.
    - "parzen" searches for its width as ``parzenc`` does.
    - "fisher" and the SVMs set each class against the rest, and compare sigmoid confidences.
    - "rbf_svm" has ``gamma=1``.

    In PRTools, densities underflow far from the data and the first class wins. That is not
    followed: densities here are relative to the largest, so the nearest class wins.

    Examples
    --------
    >>> md.classifiers.thesis("rbf_svm").gamma
    1.0
    """
    return get(name, **{**_THESIS_SETTINGS.get(name, {}), **params})

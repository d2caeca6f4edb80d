"""The tree and forest classifiers, which differ in the settings of one kernel."""

from abc import abstractmethod
from functools import partialmethod
from numbers import Integral, Real
from statistics import NormalDist
from typing import Any

import numpy as np

from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.parameters import flag, positive, stream_seed
from metadask.classifiers.trees.forest import predict_held_out, train_trees
from metadask.classifiers.trees.model import TreeModel
from metadask.classifiers.trees.state import BEST_GINI, GAIN_RATIO, RANDOM_GINI, TreeSettings
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError

_MOST = 2**31 - 1


class _Trees(CompiledClassifier):
    gives_probabilities = True
    max_depth: int | None
    min_samples_leaf: int

    @abstractmethod
    def _settings(self, n_features: int) -> TreeSettings:
        """The kernel's settings; raises for a bad parameter."""

    def check_parameters(self) -> None:
        self._settings(1)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> TreeModel:
        return train_trees(X, y, n_classes, self._settings(X.shape[1]))

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        settings = self._settings(batch.views.shape[2])
        return predict_held_out(batch, settings, with_scores=with_scores)

    def _limits(self) -> tuple[int, int]:
        depth = _MOST if self.max_depth is None else self.max_depth
        return (
            whole_number("max_depth", depth, least=1, most=_MOST),
            whole_number("min_samples_leaf", self.min_samples_leaf, least=1, most=_MOST),
        )


class Tree(_Trees):
    """An unpruned Gini tree, like scikit-learn's ``DecisionTreeClassifier``.

    Parameters
    ----------
    max_depth : int, optional
        No limit by default.
    min_samples_leaf : int
        The fewest rows in a leaf.
    random_state : int, RandomState or None
        Settles ties between features.

    Notes
    -----
    Trees and forests differ from scikit-learn's in three ways: values keep double precision,
    `max_features` counts only the columns that vary, and the random numbers are different ones.
    They take up to 16,777,215 rows. Once fitted, they hold their nodes in `model_`, which is a
    `TreeModel`.

    Examples
    --------
    >>> X, y = [[0], [1], [5], [6], [10], [11]], ["a", "a", "b", "b", "a", "a"]
    >>> md.classifiers.Tree().fit(X, y).predict([[2], [4], [9]]).tolist()
    ['a', 'b', 'a']
    """

    def __init__(
        self, *, max_depth: int | None = None, min_samples_leaf: int = 1, random_state: Any = 0
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _settings(self, n_features: int) -> TreeSettings:
        seed = stream_seed(self.random_state)
        return TreeSettings(BEST_GINI, 1, False, *self._limits(), seed, n_tried(None, n_features))


class PrunedTree(_Trees):
    """A tree grown by gain ratio and pruned by pessimistic error, after C4.5.

    Parameters
    ----------
    confidence : float
        In (0, 0.5]. Smaller values prune more.
    max_depth : int, optional
        No limit by default.
    min_samples_leaf : int
        The fewest rows in a leaf.

    Notes
    -----
    Each feature offers its threshold of most information gain, less the bits that name the
    threshold. Among the features of at least average gain, the best gain ratio wins. Each side of a
    split needs `min_samples_leaf` rows, or a tenth of the node's rows per class (25 at most) if
    that is more. A subtree becomes a leaf when the upper confidence limit of the leaf's errors is
    at most 0.1 above the subtree's.

    It differs from C4.5 in four ways:

    - It splits indicator columns in two, where C4.5 makes a branch for each category.
    - Missing values are imputed beforehand, where C4.5 sends fractions of a row down all branches.
    - It only replaces subtrees, where C4.5 also raises them.
    - Its thresholds lie midway between two values, where C4.5 takes one of them.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["a"] * 10 + ["b"] * 10
    >>> y[3] = "b"  # A stray label gets no leaf of its own.
    >>> md.classifiers.PrunedTree().fit(X, y).predict([[3], [15]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self, *, confidence: float = 0.25, max_depth: int | None = None, min_samples_leaf: int = 2
    ) -> None:
        self.confidence = confidence
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf

    def _settings(self, n_features: int) -> TreeSettings:
        positive("confidence", self.confidence)
        if self.confidence > 0.5:
            raise MetadaskError(f"confidence must be at most 0.5, not {self.confidence!r}.")
        pruning = float(self.confidence), -NormalDist().inv_cdf(self.confidence)
        tried = n_tried(None, n_features)
        return TreeSettings(GAIN_RATIO, 1, False, *self._limits(), 0, tried, *pruning)


class RandomForest(_Trees):
    """Gini trees with averaged probabilities, like scikit-learn's ``RandomForestClassifier``.

    Parameters
    ----------
    n_estimators : int
        The number of trees. A larger forest begins with the trees of a smaller one.
    max_features : "sqrt", "log2", int, float or None
        How many features a node tries, out of those that vary in the training rows.
    max_depth : int, optional
        No limit by default.
    min_samples_leaf : int
        The fewest distinct rows in a leaf.
    bootstrap : bool
        Whether each tree draws its rows with replacement.
    random_state : int, RandomState or None
        Seeds the rows and the features that are drawn.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["a"] * 10 + ["b"] * 10
    >>> md.classifiers.RandomForest(random_state=0).fit(X, y).predict([[3], [15]]).tolist()
    ['a', 'b']
    """

    _splitter = BEST_GINI

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_features: str | float | None = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        bootstrap: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.bootstrap = bootstrap
        self.random_state = random_state

    def _settings(self, n_features: int) -> TreeSettings:
        n_trees = whole_number("n_estimators", self.n_estimators, least=1, most=1_000_000)
        bootstrap = flag("bootstrap", self.bootstrap)
        seed, tried = stream_seed(self.random_state), n_tried(self.max_features, n_features)
        return TreeSettings(self._splitter, n_trees, bootstrap, *self._limits(), seed, tried)


class ExtraTrees(RandomForest):
    """A forest with random thresholds, like scikit-learn's ``ExtraTreesClassifier``.

    The parameters are those of `RandomForest`, with no bootstrap by default.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["a"] * 10 + ["b"] * 10
    >>> md.classifiers.ExtraTrees(random_state=0).fit(X, y).predict([[3], [15]]).tolist()
    ['a', 'b']
    """

    _splitter = RANDOM_GINI

    __init__ = partialmethod(RandomForest.__init__, bootstrap=False)


def n_tried(max_features: Any, n_features: int) -> np.ndarray:
    """How many features a node tries, for each number of varying columns that a fold may have."""
    counts = np.maximum(np.arange(n_features + 1), 1)
    if max_features is None:
        return counts
    if isinstance(max_features, str):
        rules = {"sqrt": np.sqrt, "log2": np.log2}
        tried = rules[one_of("max_features", max_features, rules)](counts)
    elif isinstance(max_features, Integral):
        tried = np.minimum(counts, whole_number("max_features", max_features, least=1, most=_MOST))
    elif isinstance(max_features, Real) and 0 < float(max_features) <= 1:
        tried = counts * float(max_features)
    else:
        raise MetadaskError(
            "max_features must be 'sqrt', 'log2', a whole number, a share in (0, 1] or None, "
            f"not {max_features!r}."
        )
    return np.maximum(tried, 1).astype(np.int64)

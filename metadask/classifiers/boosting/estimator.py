"""The boosting classifier and its trained form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.boosting.bins import Bins
from metadask.classifiers.boosting.growth import Nodes, Settings, Work, boost
from metadask.classifiers.decisions import decided
from metadask.classifiers.numerics.primitives import as_columns
from metadask.classifiers.parameters import positive, stream_seed
from metadask.classifiers.trees.estimators import n_tried
from metadask.classifiers.trees.model import descend
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.jit import kernel

_MOST_VALUES = 50_000_000
_LEAST_PENALTY = 1e-6
_TILE = 512


class Boosting(CompiledClassifier):
    """Gradient-boosted trees on binned columns, with defaults that suit small tables.

    Parameters
    ----------
    n_estimators : int
        The rounds. Each grows one tree for two classes, and one for each class of more.
    learning_rate : float
        In (0, 1]. The share of its Newton step that a leaf takes.
    max_leaf_nodes : int
        The most leaves of a tree.
    min_samples_leaf : "auto" or int
        The fewest rows in a leaf. "auto" is a twentieth of the training rows, from 1 to 20.
    max_features : "sqrt", "log2", int, float or None
        How many features a node tries, out of those that vary in the training rows.
    l2_regularization : float
        The penalty on the square of a leaf's step. Less than 1e-6 counts as 1e-6.
    random_state : int, RandomState or None
        Seeds the features that are drawn.

    Notes
    -----
    It boosts the log loss by the method of LightGBM and of scikit-learn's
    ``HistGradientBoostingClassifier``. Beside the latter's defaults, it has smaller leaves, tries
    half the features at each node, and penalises large steps. Each column gets at most 256 bins,
    and trees grow best leaf first. A cut lies midway between the nearest values on its two sides
    within the node. There is no early stopping.

    Rows times classes, and trees times their nodes, may each reach 50 million.

    Examples
    --------
    >>> X, y = [[x] for x in range(20)], ["a"] * 10 + ["b"] * 10
    >>> md.classifiers.Boosting(random_state=0).fit(X, y).predict([[3], [15]]).tolist()
    ['a', 'b']
    """

    gives_probabilities = True

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        max_leaf_nodes: int = 31,
        min_samples_leaf: int | str = "auto",
        max_features: str | float | None = 0.5,
        l2_regularization: float = 1.0,
        random_state: Any = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.l2_regularization = l2_regularization
        self.random_state = random_state

    def check_parameters(self) -> None:
        whole_number("n_estimators", self.n_estimators, least=1, most=1_000_000)
        whole_number("max_leaf_nodes", self.max_leaf_nodes, least=2, most=10_000)
        positive("learning_rate", self.learning_rate)
        if self.learning_rate > 1:
            raise MetadaskError(f"learning_rate must be at most 1, not {self.learning_rate!r}.")
        if isinstance(self.min_samples_leaf, str):
            one_of("min_samples_leaf", self.min_samples_leaf, ("auto",))
        else:
            whole_number("min_samples_leaf", self.min_samples_leaf, least=1, most=2**31 - 1)
        if self.l2_regularization != 0:
            positive("l2_regularization", self.l2_regularization)
        n_tried(self.max_features, 1)
        stream_seed(self.random_state)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        # Only differences between scores count, so the first of two classes needs no trees.
        in_a_round = np.arange(len(classes) <= 2, len(classes))
        bins = Bins.of(X)
        settings = self._settings(len(X), len(bins.used))
        _check_size("rows times classes", len(X) * len(classes))
        n_trees = int(self.n_estimators) * len(in_a_round)
        _check_size("trees times their nodes", n_trees * settings.most_nodes)
        scored = np.tile(in_a_round, int(self.n_estimators))
        base = np.full(n_classes, -np.inf)
        base[classes] = np.log(counts / len(y))
        raw = np.repeat(base[classes, None], len(y), axis=1)
        work = Work.allocate(bins, len(classes), settings.most_nodes)
        nodes = Nodes.allocate(n_trees, settings.most_nodes)
        boost(bins, codes, scored, settings, work, raw, nodes)
        return BoostedModel(base, classes[scored], *nodes.trimmed())

    def _settings(self, n_rows: int, n_varying: int) -> Settings:
        leaf = self.min_samples_leaf
        least_rows = min(max(n_rows // 20, 1), 20) if isinstance(leaf, str) else int(leaf)
        most_leaves = min(int(self.max_leaf_nodes), max(n_rows // least_rows, 1))
        return Settings(
            learning_rate=float(self.learning_rate),
            penalty=max(float(self.l2_regularization), _LEAST_PENALTY),
            most_nodes=2 * most_leaves - 1,
            least_rows=least_rows,
            n_tried=min(int(n_tried(self.max_features, n_varying)[-1]), n_varying),
            seed=stream_seed(self.random_state),
        )


def _check_size(what: str, size: int) -> None:
    if size > _MOST_VALUES:
        raise MetadaskError(
            f"Boosting is limited to {_MOST_VALUES:,} {what}, and this needs {size:,}. "
            "Use fewer of either."
        )


@dataclass(eq=False)
class BoostedModel(Model):
    """Class ``c`` scores ``base[c]``, plus a step from each tree for which `scored` is ``c``.

    The other arrays are those of `Nodes`.
    """

    base: np.ndarray
    scored: np.ndarray
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    step: np.ndarray

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        raw = np.repeat(self.base[:, None], len(points), axis=1)
        nodes = Nodes(self.roots, self.feature, self.threshold, self.left, self.step)
        _add_steps(as_columns(points), self.scored, nodes, raw)
        return decided(raw, with_scores, "softmax")


@kernel
def _add_steps(columns: np.ndarray, scored: np.ndarray, nodes: Nodes, raw: np.ndarray) -> None:
    roots, feature, threshold, left, step = nodes
    room = np.empty(_TILE, np.int64)
    for start in range(0, columns.shape[1], _TILE):
        reached = room[: min(_TILE, columns.shape[1] - start)]
        for tree in range(len(scored)):
            root, end = roots[tree], roots[tree + 1]
            descend(columns, start, reached, feature[root:end], threshold[root:end], left[root:end])
            sums = raw[scored[tree], start:]
            for point in range(len(reached)):
                sums[point] += step[np.uint64(root + reached[point])]

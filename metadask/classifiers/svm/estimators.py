"""Soft-margin support vector machines. All folds and machines share one matrix of distances."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import TIE, best_class
from metadask.classifiers.linear.model import LinearModel, score_rows
from metadask.classifiers.neighbours.kernel_screen import screen_sums
from metadask.classifiers.numerics.distances import (
    MOST_PAIRS,
    distance_tiles,
    pairwise,
    shares_distances,
    submatrix,
    view_distances,
)
from metadask.classifiers.numerics.primitives import class_counts, other_rows, padded
from metadask.classifiers.numerics.screening import MOST_ROWS, ScreenedModel
from metadask.classifiers.parameters import positive
from metadask.classifiers.svm.large import train_one_by_one
from metadask.classifiers.svm.machines import hyperplane, is_voting, machine_scores, train_machines
from metadask.classifiers.svm.smo import LINEAR
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.jit import kernel, vector_kernel

_SCALE = -1.0
_MOST_COEFFICIENTS = 20_000_000
_CAPPED = "The SVM solver reached its cap. Standardise the features, lower C or raise max_steps."


class _SupportVectorMachine(CompiledClassifier):
    gives_probabilities = False

    def __init__(
        self,
        *,
        C: float = 1.0,
        multi_class: str = "vote",
        tol: float = 1e-3,
        max_steps: int | None = None,
    ) -> None:
        self.C = C
        self.multi_class = multi_class
        self.tol = tol
        self.max_steps = max_steps

    @abstractmethod
    def _gamma(self) -> float:
        """A positive number, `LINEAR` or `_SCALE`."""

    def check_parameters(self) -> None:
        positive("C", self.C)
        positive("tol", self.tol)
        one_of("multi_class", self.multi_class, ("vote", "sigmoid"))
        if self.max_steps is not None:
            whole_number("max_steps", self.max_steps, least=1, most=10**15)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        rows, settings = np.arange(len(X)), self._settings(len(X), n_classes)
        counts, gamma = class_counts(y, rows, n_classes), _resolved(self._gamma(), X, rows)
        if len(X) ** 2 <= MOST_PAIRS:
            machines, capped = train_machines(pairwise(X), y, rows, counts, gamma, settings)
        else:
            machines, capped = train_one_by_one(X, y, counts, gamma, settings)
        pairs, starts, support, coefs, biases = machines
        if gamma == LINEAR and n_classes == 2 and len(pairs):
            model: Model = LinearModel(*hyperplane(X, machines), "values")
        else:
            used, support = np.unique(support[: starts[-1]], return_inverse=True)
            vectors, coefs = X[used] if len(used) else X[:1], coefs[: starts[-1]].copy()
            model = KernelModel(vectors, gamma, counts, pairs, starts, support, coefs, biases)
        model.caveat = _CAPPED if capped else None
        return model

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        if not shares_distances(batch):
            return super().predict_folds(batch, with_scores=with_scores)
        settings = self._settings(len(batch.y), batch.n_classes)
        D = batch.shared(view_distances)
        raw, voting, capped = _fold_scores(D, batch.arrays, self._gamma(), settings)
        return _decided(raw, voting, with_scores, _CAPPED if capped else None)

    def _settings(self, n_rows: int, n_classes: int) -> tuple[float, float, int, bool]:
        if n_rows * n_classes > _MOST_COEFFICIENTS:
            raise MetadaskError(
                f"An SVM is limited to {_MOST_COEFFICIENTS:,} rows times classes; "
                f"there are {n_rows:,} rows and {n_classes:,} classes."
            )
        tol = max(float(self.tol), 1e-7)
        return float(self.C), tol, int(self.max_steps or 0), self.multi_class == "sigmoid"


class LinearSVM(_SupportVectorMachine):
    """A linear support vector machine with hinge loss and an unpenalised bias.

    Parameters
    ----------
    C : float
        The cost of a unit of slack.
    multi_class : {"vote", "sigmoid"}
        One-against-one voting as in scikit-learn, or one class against the rest with each output
        multiplied by its `sigmoid_slope`, as in PRTools.
    tol : float
        The violation of optimality at which the solver stops. Less than 1e-7 counts as 1e-7.
    max_steps : int, optional
        The most steps for one two-class problem; by default 20,000 plus 500 a row.

    Notes
    -----
    Where its solver fails, PRTools turns to a least-squares fit. This solver stops at `max_steps`
    and says so, by a ``ConvergenceWarning`` from `fit` or the status "fallback" in a study.

    Rows times classes may reach 20 million. Above 4,096 rows the solver uses working sets, and no
    full kernel matrix. A row that lies a million times further out than the others moves the
    decision values by about `tol`.

    Examples
    --------
    >>> X, y = [[0], [2], [8], [10]], ["a", "a", "b", "b"]
    >>> md.classifiers.LinearSVM().fit(X, y).decision_function([[2], [8]]).round(2).tolist()
    [-1.0, 1.0]
    """

    def _gamma(self) -> float:
        return LINEAR


class RadialSVM(_SupportVectorMachine):
    """A support vector machine with the kernel ``exp(-gamma * |x - z|^2)``.

    Parameters
    ----------
    C : float
        The cost of a unit of slack.
    gamma : "scale" or float
        "scale" is ``1 / (features * X.var())`` over the columns that are not all zero.
    multi_class, tol, max_steps
        As for `LinearSVM`.

    Notes
    -----
    It has the solver of `LinearSVM`, and the same limit on rows times classes.

    Examples
    --------
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "other", "other"]
    >>> md.classifiers.RadialSVM(C=10).fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        gamma: float | str = "scale",
        multi_class: str = "vote",
        tol: float = 1e-3,
        max_steps: int | None = None,
    ) -> None:
        super().__init__(C=C, multi_class=multi_class, tol=tol, max_steps=max_steps)
        self.gamma = gamma

    def check_parameters(self) -> None:
        super().check_parameters()
        positive("gamma", self.gamma, or_one_of=("scale",))

    def _gamma(self) -> float:
        return _SCALE if self.gamma == "scale" else float(self.gamma)


@dataclass(eq=False)
class KernelModel(ScreenedModel):
    vectors: np.ndarray
    gamma: float
    counts: np.ndarray
    pairs: np.ndarray
    starts: np.ndarray
    support: np.ndarray
    coefs: np.ndarray
    biases: np.ndarray

    def can_screen(self) -> bool:
        return self.gamma != LINEAR and len(self.counts) == 2 and 0 < len(self.coefs) <= MOST_ROWS

    def screen(self, columns: np.ndarray) -> np.ndarray:
        """One radial machine compares two sums of kernels: one for each sign of coefficient."""
        bias = self.biases[0] - self.coefs.sum()  # The solver's kernel is the Gaussian less 1.
        sides, biases = (self.coefs > 0).astype(np.int64), np.maximum([-bias, bias], 0.0)
        vectors = self.vectors[self.support]
        return screen_sums(vectors, sides, np.abs(self.coefs), self.gamma, biases, columns)

    def predict_exactly(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        machines = self.pairs, self.starts, self.support, self.coefs, self.biases
        tiles = distance_tiles(self.vectors, points)
        raw = np.hstack([machine_scores(D, self.gamma, machines, self.counts) for D in tiles])
        return _decided(raw, np.bool_(is_voting(self.pairs)), with_scores, self.caveat)


def _decided(
    raw: np.ndarray, voting: np.ndarray | np.bool_, with_scores: bool, caveat: str | None
) -> Predictions:
    """Tied votes go to the lowest class, whatever the fractions, as in scikit-learn."""
    labels = best_class(np.where(voting, np.rint(raw), raw) if voting.any() else raw, TIE)
    return Predictions(labels, raw.T if with_scores else None, caveat)


@vector_kernel
def _resolved(gamma: float, X: np.ndarray, rows: np.ndarray) -> float:
    if gamma != _SCALE:
        return gamma
    d, first = X.shape[1], X[rows[0]]
    sums, squares = np.zeros(d), np.zeros(d)
    for row in rows:
        x = X[row]
        for j in range(d):
            sums[j] += x[j] - first[j]
            squares[j] += (x[j] - first[j]) ** 2
    n_used, centre, total = 0, 0.0, 0.0
    for j in range(d):
        if squares[j] or first[j]:
            # Welford's update, over the column means.
            mean = first[j] + sums[j] / len(rows)
            n_used += 1
            total += squares[j] / len(rows) - (sums[j] / len(rows)) ** 2
            total += (mean - centre) ** 2 * (n_used - 1) / n_used
            centre += (mean - centre) / n_used
    return 1 / total if total > 0 else 1.0


@kernel
def _fold_scores(
    distances: np.ndarray, arrays: tuple, setting: float, settings: tuple
) -> tuple[np.ndarray, np.ndarray, bool]:
    views, y, n_classes, held_out, offsets = arrays
    raw, voting = np.empty((n_classes, len(held_out))), np.zeros(len(held_out), np.bool_)
    every_row, any_capped = other_rows(len(y), held_out[:0]), False
    for fold in range(len(offsets) - 1):
        view, held = fold % len(views), held_out[offsets[fold] : offsets[fold + 1]]
        rows = other_rows(len(y), held)
        counts, gamma = class_counts(y, rows, n_classes), _resolved(setting, views[view], rows)
        machines, capped = train_machines(distances[view], y, rows, counts, gamma, settings)
        any_capped = any_capped or capped
        if gamma == LINEAR and n_classes == 2 and len(machines[0]):
            origin, weights, intercepts = hyperplane(views[view], machines)
            score_rows(views[view], held, origin, weights, intercepts, raw, offsets[fold])
            continue
        D = submatrix(distances[view], every_row, held, padded(len(held)))
        scores = machine_scores(D, gamma, machines, counts)
        for i in range(len(held)):
            voting[offsets[fold] + i] = is_voting(machines[0])
            for c in range(n_classes):
                raw[c, offsets[fold] + i] = scores[c, i]
    return raw, voting, any_capped

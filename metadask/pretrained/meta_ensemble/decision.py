"""From probabilities to a class. The probabilities stay as they are."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from metadask.common.checks import one_of
from metadask.common.errors import MetadaskError, warn
from metadask.common.wording import listed, quoted
from metadask.crossval.positive import positive_classes
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.stats.clustering import conformal_rank, effective_rows
from metadask.tables.checked import TrainingTable

METRICS = ("error", "balanced_error", "roc_auc", "log_loss", "brier")

_COSTS_ARE = (
    "costs must be a dict from each class to the cost of getting one of its rows wrong, "
    "such as {'ill': 5, 'well': 1}, or a matrix [true class, predicted class]"
)


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """The class with the highest expected ``gains[true, predicted]``.

    With a `cut`, it is instead the `positive` class wherever that has so high a probability.
    """

    gains: np.ndarray
    positive: int | None
    cut: float | None = None

    @classmethod
    def for_sensitivity(cls, wanted: float, positive: int, found: Validation) -> Self:
        """The highest cut at which new rows can be expected to give the `wanted` sensitivity."""
        own = found.y == positive
        scores = found.chances[own]
        n_effective = effective_rows(found.chances, found.groups, own.astype(float))
        rank = conformal_rank(len(scores), n_effective, wanted)
        if rank > len(scores):
            warn(
                f"A sensitivity of {wanted:g} needs {np.ceil(wanted / (1 - wanted) - 1e-9):,.0f} "
                f"independent rows of the positive class, and there are {n_effective:,.0f}. The "
                "threshold lets all of them pass, but new rows will have a lower sensitivity."
            )
        return cls(np.eye(2), positive, float(np.sort(scores)[-min(rank, len(scores))]))

    @property
    def threshold(self) -> float | None:
        if self.positive is None or self.cut is not None:
            return self.cut
        stakes = np.diag(self.gains)
        return float(stakes[1 - self.positive] / stakes.sum())

    def codes(self, probabilities: np.ndarray) -> np.ndarray:
        if self.positive is None or self.cut is None:
            return (probabilities @ self.gains).argmax(axis=1)
        passes = probabilities[:, self.positive] >= self.cut
        return np.where(passes, self.positive, 1 - self.positive)

    def mistakes(self, found: Validation) -> np.ndarray:
        """By row, from 0 to 1, so that a mean holds for new rows although these chose the cut.

        The k-th lowest of n scores lies above k / (n + 1) of new ones, not (k - 1) / n.
        """
        wrong = (self.codes(found.probabilities) != found.y).astype(float)
        if self.cut is not None:
            own = found.y == self.positive
            n_effective = effective_rows(found.chances, found.groups, own.astype(float))
            wrong[own & (wrong == 0)] = 1 / (n_effective + 1)
        return wrong


@dataclass(frozen=True, eq=False)
class Preferences:
    """The user's options, checked before any member is fitted."""

    costs: np.ndarray
    positive: int | None
    sensitivity: float | None

    @classmethod
    def of(
        cls, table: TrainingTable, metric: Any, positive: Any, sensitivity: Any, costs: Any
    ) -> Self:
        is_balanced = one_of("metric", metric, METRICS) == "balanced_error"
        if sensitivity is not None and costs is not None:
            raise MetadaskError("sensitivity and costs each set the threshold. Give one of them.")
        for name, value in [("positive", positive), ("sensitivity", sensitivity)]:
            if value is not None and len(table.classes) > 2:
                raise MetadaskError(
                    f"{name} needs two classes, and y has {len(table.classes)}. "
                    "With more, costs can say which mistakes matter most."
                )
        sizes = np.bincount(table.y)
        code = _positive_code(table.classes.tolist(), sizes, positive)
        if costs is None:
            costs = 1 / sizes if is_balanced else np.ones(len(sizes))
        wanted = None if sensitivity is None else checked_share("sensitivity", sensitivity)
        return cls(_cost_matrix(costs, table.classes, code), code, wanted)

    @property
    def gains(self) -> np.ndarray:
        return self.costs.max(axis=1, keepdims=True) - self.costs

    def rule(self, found: Validation) -> DecisionRule:
        if self.sensitivity is None or self.positive is None:
            return DecisionRule(self.gains, self.positive)
        return DecisionRule.for_sensitivity(self.sensitivity, self.positive, found)


def _positive_code(labels: list[Any], sizes: np.ndarray, asked: Any) -> int | None:
    if len(labels) > 2:
        return None
    counts = dict(zip(labels, sizes.tolist(), strict=True))
    return labels.index(positive_classes({"y": counts}, asked)["y"])


def checked_share(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < 1:
        raise MetadaskError(f"{name} must be above 0 and below 1, such as 0.9, not {value!r}.")
    return float(value)


def _cost_matrix(costs: Any, classes: np.ndarray, positive: int | None) -> np.ndarray:
    """``[true, predicted]``, from what the user gave."""
    n_classes = len(classes)
    given = _by_class(costs, classes, positive) if isinstance(costs, Mapping) else costs
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise MetadaskError(f"{_COSTS_ARE}, not {costs!r}.") from error
    if matrix.shape == (n_classes,):
        matrix = np.where(np.eye(n_classes), 0, matrix[:, None])
    if matrix.shape != (n_classes, n_classes):
        raise MetadaskError(f"{_COSTS_ARE}, with the classes in the order {listed(classes)}.")
    dearer = (matrix > np.diag(matrix)[:, None]) | np.eye(n_classes, dtype=bool)
    if not (np.isfinite(matrix).all() and dearer.all()):
        raise MetadaskError("Every mistake needs a finite cost, above that of the right answer.")
    return matrix


def _by_class(costs: Mapping[Any, Any], classes: np.ndarray, positive: int | None) -> list[Any]:
    places: dict[Any, int] = {}
    if positive is not None:
        places = {"false_negative": positive, "false_positive": 1 - positive}
    for place, label in enumerate(classes.tolist()):
        places[label] = places[str(label)] = place
    found: list[Any] = [1.0] * len(classes)
    for key, cost in costs.items():
        if key not in places:
            raise MetadaskError(f"costs names {quoted(key)}; the classes are {listed(classes)}.")
        found[places[key]] = cost
    return found

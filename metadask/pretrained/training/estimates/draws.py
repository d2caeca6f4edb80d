"""Real tasks as `MetaEnsemble` would see them, beside what their test rows say."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from metadask.common.seeds import rng_for
from metadask.pretrained.meta_ensemble.decision import DecisionRule
from metadask.pretrained.meta_ensemble.learning_curve import LearningCurve
from metadask.pretrained.meta_ensemble.measurements import Measured, measurements
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.tables import Coded

LIKELIEST, WEIGHTED, SENSITIVE = "likeliest class", "balanced or costs", "sensitivity"

_SENSITIVITIES = (0.7, 0.8, 0.9, 0.95)


class TestedRule(NamedTuple):
    """A way to decide, its losses out of fold, and the same losses on the test rows."""

    rule: DecisionRule
    measured: dict[str, Measured]
    truth: dict[str, float]


@dataclass(frozen=True, eq=False)
class PooledDraw:
    """Draws of one `series` are nested. A class that training lacks has a high code in `test_y`."""

    family: str
    series: tuple[str, int]
    coded: Coded
    found: Validation
    test_probabilities: np.ndarray
    test_y: np.ndarray

    @property
    def n_rows(self) -> int:
        return len(self.found.y)

    @cached_property
    def curve(self) -> LearningCurve:
        return LearningCurve.of(self.coded, self.found, seed=0)

    @cached_property
    def rules(self) -> dict[str, TestedRule]:
        return {
            name: TestedRule(rule, measurements(self.found, rule), self._truth(rule, name))
            for name, rule in self._rules()
        }

    def _rules(self) -> Iterator[tuple[str, DecisionRule]]:
        sizes, rng = self.found.sizes, rng_for(*self.series, self.n_rows, "rules")
        positive = int(sizes.argmin()) if len(sizes) == 2 else None
        yield LIKELIEST, DecisionRule(np.eye(len(sizes)), positive)
        stakes = 1 / sizes if rng.random() < 0.6 else rng.lognormal(0, 1, len(sizes))
        yield WEIGHTED, DecisionRule(np.diag(stakes), positive)
        if positive is not None:
            wanted = rng.choice(_SENSITIVITIES)
            yield SENSITIVE, DecisionRule.for_sensitivity(wanted, positive, self.found)

    def _truth(self, rule: DecisionRule, name: str) -> dict[str, float]:
        """Losses that the test rows cannot tell are left out."""
        y = self.test_y
        wrong = rule.codes(self.test_probabilities) != y
        by_class = {code: wrong[y == code].mean() for code in np.unique(y)}
        truth = {"error": wrong.mean(), "balanced_error": np.mean([*by_class.values()])}
        if rule.positive is not None and {0, 1} <= by_class.keys():
            truth["sensitivity"] = by_class[rule.positive]
            truth["specificity"] = by_class[1 - rule.positive]
        return truth | self._probability_losses() if name == LIKELIEST else truth

    def _probability_losses(self) -> dict[str, float]:
        """On the rows of the classes that training had."""
        known = self.test_y < self.found.n_classes
        present, codes = np.unique(self.test_y[known], return_inverse=True)
        if len(present) < 2:
            return {}
        tested = Validation(self.test_probabilities[known], self.test_y[known])
        return {
            "roc_auc": 1 - Validation(tested.probabilities[:, present], codes).roc_auc,
            "log_loss": tested.log_losses[tested.indicators].mean(),
            "brier": tested.brier_scores[tested.indicators].mean(),
        }

"""How well the model will do on new rows, with 95% intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from metadask.crossval.metrics import row_weights
from metadask.pretrained.meta_ensemble.decision import DecisionRule
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.stats.clustering import NORMAL_QUANTILE, few_groups_factor

_WIDENING = 1.15


class Measured(NamedTuple):
    """A loss out of fold, and what the probabilities themselves imply, on an even scale.

    That is the arcsine of the root for a rate and else the root, where `noise` varies little.
    """

    observed: float
    implied: float
    noise: float
    is_rate: bool

    def in_own_units(self, evened: np.ndarray) -> np.ndarray:
        return as_rate(evened) if self.is_rate else np.square(evened.clip(min=0))


def evened(rate: np.ndarray | float) -> np.ndarray:
    return np.arcsin(np.sqrt(np.clip(rate, 0, 1)))


def as_rate(angle: np.ndarray) -> np.ndarray:
    return np.sin(np.clip(angle, 0, np.pi / 2)) ** 2


def estimates(found: Validation, rule: DecisionRule) -> pd.DataFrame:
    rows = {}
    widening = _WIDENING * NORMAL_QUANTILE * few_groups_factor(found.groups)
    for name, each in measurements(found, rule).items():
        values = each.in_own_units(each.observed + each.noise * widening * np.array([0, -1, 1]))
        is_loss = name not in ("roc_auc", "sensitivity", "specificity")
        rows[name] = values if is_loss else 1 - values[[0, 2, 1]]
    columns = ["estimate", "low", "high"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("metric")


def measurements(found: Validation, rule: DecisionRule) -> dict[str, Measured]:
    """Each metric as a loss: one minus the AUC, the sensitivity and the specificity."""
    wrong = rule.mistakes(found)
    missed = rule.codes(found.probabilities)[:, None] != np.arange(found.n_classes)
    expected = (found.probabilities * missed).sum(axis=0)
    by_class = expected / (found.probabilities.sum(axis=0) + 1e-12)
    balanced = row_weights(found.y, "balanced_error")
    measured = {
        "error": _rate(found, wrong, row_weights(found.y, "error"), expected.sum() / len(wrong)),
        "balanced_error": _rate(found, wrong, balanced, by_class.mean()),
        "roc_auc": _roc_auc(found, balanced),
        "log_loss": _mean(found, found.log_losses),
        "brier": _mean(found, found.brier_scores),
    }
    if rule.positive is not None:
        for name, code in [("sensitivity", rule.positive), ("specificity", 1 - rule.positive)]:
            own = (found.y == code) / found.sizes[code]
            measured[name] = _rate(found, wrong, own, by_class[code])
    return measured


def _rate(found: Validation, wrong: np.ndarray, weights: np.ndarray, implied: float) -> Measured:
    noise = 0.5 / np.sqrt(found.effective_rows(wrong, weights))
    return Measured(float(evened(weights @ wrong)), float(evened(implied)), noise, True)


def _roc_auc(found: Validation, balanced: np.ndarray) -> Measured:
    # With no signal, the variance of an AUC is a third of one over this count.
    noise = 1 / np.sqrt(3 * found.effective_rows(found.placements, balanced))
    observed, implied = evened(1 - np.array([found.roc_auc, found.implied_roc_auc]))
    return Measured(observed, implied, noise, True)


def _mean(found: Validation, losses: np.ndarray) -> Measured:
    """The spread is half that seen and half that implied, since large losses are rare."""
    own = losses[found.indicators]
    implied = (found.probabilities * losses).sum(axis=1).mean()
    implied_variance = (found.probabilities * (losses - implied) ** 2).sum(axis=1).mean()
    variance = (own.var() + implied_variance) / (own.mean() + implied + 1e-12)
    noise = 0.5 * np.sqrt((variance + 1e-6) / found.effective_rows(own))
    return Measured(np.sqrt(own.mean()), np.sqrt(implied), noise, False)

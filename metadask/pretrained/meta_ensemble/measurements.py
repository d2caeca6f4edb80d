"""What the out-of-fold probabilities say of each metric, on a scale where noise is even."""

from typing import NamedTuple

import numpy as np

from metadask.crossval.metrics import row_weights
from metadask.pretrained.meta_ensemble.decision import DecisionRule
from metadask.pretrained.meta_ensemble.validation import Validation

LOSSES = ("error", "balanced_error", "log_loss", "brier")
SCORES = ("roc_auc", "sensitivity", "specificity")

# Probabilities that hardly vary make a loss look more certain than the classes' shares are.
_LEAST_VARIANCE = 0.02


class Measured(NamedTuple):
    """A loss, as the arcsine of its root if it is a rate, and else as its root.

    Attributes
    ----------
    observed : out of fold
    implied : if the probabilities were exactly right
    guessing : if they had nothing to do with the labels
    noise : the standard error of `observed`, were the rows or groups independent
    """

    observed: float
    implied: float
    guessing: float
    noise: float
    is_rate: bool

    def evened(self, loss: float) -> float:
        return float(as_angle(loss) if self.is_rate else np.sqrt(loss))

    def in_own_units(self, evened: np.ndarray) -> np.ndarray:
        return as_rate(evened) if self.is_rate else np.square(evened.clip(min=0))


def as_angle(rate: np.ndarray | float) -> np.ndarray:
    return np.arcsin(np.sqrt(np.clip(rate, 0, 1)))


def as_rate(angle: np.ndarray) -> np.ndarray:
    return np.sin(np.clip(angle, 0, np.pi / 2)) ** 2


def measurements(found: Validation, rule: DecisionRule) -> dict[str, Measured]:
    """Each metric as a loss, which for the `SCORES` is one minus the metric."""
    wrong, shares = rule.mistakes(found), found.sizes / len(found.y)
    missed = rule.codes(found.probabilities)[:, None] != np.arange(found.n_classes)
    expected, masses = (found.probabilities * missed).mean(axis=0), found.probabilities.mean(axis=0)
    implied, guessing = expected / (masses + 1e-12), missed.mean(axis=0)
    balanced = row_weights(found.y, "balanced_error")

    def rate(weights: np.ndarray, *others: float) -> Measured:
        noise = 0.5 / np.sqrt(found.effective_rows(wrong, weights))
        observed, implied, guessing = as_angle(np.array([weights @ wrong, *others]))
        return Measured(observed, implied, guessing, noise, True)

    measured = {
        "error": rate(row_weights(found.y, "error"), expected.sum(), guessing @ shares),
        "balanced_error": rate(balanced, implied.mean(), guessing.mean()),
        "roc_auc": _roc_auc(found, balanced),
        "log_loss": _mean(found, found.log_losses),
        "brier": _mean(found, found.brier_scores),
    }
    if rule.positive is not None:
        for name, code in [("sensitivity", rule.positive), ("specificity", 1 - rule.positive)]:
            own = (found.y == code) / found.sizes[code]
            measured[name] = rate(own, implied[code], guessing[code])
    return measured


def _roc_auc(found: Validation, balanced: np.ndarray) -> Measured:
    # With no signal, the variance of an AUC is a third of one over this count.
    noise = 1 / np.sqrt(3 * found.effective_rows(found.placements, balanced))
    observed, implied, guessing = as_angle(
        1 - np.array([found.roc_auc, found.implied_roc_auc, 0.5])
    )
    return Measured(observed, implied, guessing, noise, True)


def _mean(found: Validation, losses: np.ndarray) -> Measured:
    """The spread is half that seen and half that implied, since large losses are rare."""
    own = losses[found.indicators]
    implied = (found.probabilities * losses).sum(axis=1).mean()
    guessing = losses.mean(axis=0) @ found.sizes / len(own)
    implied_variance = (found.probabilities * (losses - implied) ** 2).sum(axis=1).mean()
    variance = (own.var() + implied_variance) / (own.mean() + implied + 1e-12)
    noise = 0.5 * np.sqrt((variance + _LEAST_VARIANCE) / found.effective_rows(own))
    return Measured(np.sqrt(own.mean()), np.sqrt(implied), np.sqrt(guessing), noise, False)

"""How well the model will do on new rows, with 95% intervals.

A loss measured out of fold is noisy, and a little off: the pooling saw the same rows, and each
fold had fewer. Small networks learnt on real tables how far the truth lies from it, in standard
errors. Most of their gain comes from the loss that calibrated probabilities themselves imply.
"""

import numpy as np
import pandas as pd

from metadask.common.mlp import activations
from metadask.pretrained.meta_ensemble.decision import DecisionRule
from metadask.pretrained.meta_ensemble.measurements import LOSSES, SCORES, Measured, measurements
from metadask.pretrained.meta_ensemble.validation import NOISE_WITHOUT_SIGNAL, Validation
from metadask.stats.clustering import NORMAL_QUANTILE, few_groups_factor

MOST_LEARNT_ROWS = 400
SHIFT, LOG_BELOW, LOG_ABOVE = range(3)

_METRICS = (*LOSSES, *SCORES)


def estimates(
    found: Validation, rule: DecisionRule, networks: list[list[np.ndarray]] | None
) -> pd.DataFrame:
    """Without `networks`, the losses stay as measured, in normal intervals."""
    measured = measurements(found, rule)
    rows = losses_with_intervals(found, rule, measured, networks)
    rows |= {name: 1 - ends[[0, 2, 1]] for name, ends in rows.items() if name in SCORES}
    columns = ["estimate", "low", "high"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("metric")


def losses_with_intervals(
    found: Validation,
    rule: DecisionRule,
    measured: dict[str, Measured],
    networks: list[list[np.ndarray]] | None,
) -> dict[str, np.ndarray]:
    outputs = np.zeros((len(measured), 3))
    if networks is not None:
        features = interval_features(found, rule, measured)
        outputs = np.mean(
            [activations(each, features)[-1] for each in networks], axis=0, dtype=float
        )
    # With many rows, what was measured is nearer the truth than other tables can say.
    outputs[:, SHIFT] *= min(1, np.sqrt(MOST_LEARNT_ROWS / len(found.y)))
    reach = NORMAL_QUANTILE * few_groups_factor(found.groups)
    pairs = zip(measured.items(), outputs, strict=True)
    return {name: _interval(each, said, reach) for (name, each), said in pairs}


def _interval(measured: Measured, outputs: np.ndarray, reach: float) -> np.ndarray:
    below, above = reach * np.exp(outputs[[LOG_BELOW, LOG_ABOVE]])
    ends = measured.observed + measured.noise * (outputs[SHIFT] + np.array([0, -below, above]))
    # That most tables have a signal must not rule out guessing, where these rows do not.
    if measured.observed + NOISE_WITHOUT_SIGNAL * reach * measured.noise > measured.guessing:
        ends[2] = max(ends[2], measured.guessing + 1e-6)
    return measured.in_own_units(ends)


def interval_features(
    found: Validation, rule: DecisionRule, measured: dict[str, Measured]
) -> np.ndarray:
    """``[metric, feature]``, each bounded and of about unit size."""
    n_rows, predicted = len(found.y), rule.codes(found.probabilities)
    shared = [
        _surprise(measured["log_loss"]),
        _lead(measured["roc_auc"]),
        _lead(measured["brier"]),
        np.log(np.clip(n_rows, 12, 200) / 70),
        np.log(min(4 * n_rows * measured["error"].noise ** 2, 8)),
        np.log(min(found.n_classes, 30) / 2),
        3 * (found.sizes.max() / n_rows - 0.6),
        3 * np.sqrt(np.mean(found.sizes[found.y] == 1)),
        3 * np.mean(predicted != found.sizes.argmax()),
        3 * np.mean(predicted != found.probabilities.argmax(axis=1)),
        rule.cut is not None,
    ]
    rows = [
        [
            _surprise(each),
            _lead(each),
            3 * (min(each.observed, 1.6) - 0.5),
            np.log(np.clip(each.noise, 0.03, 0.5) / 0.07),
            *shared,
            *(name == metric for metric in _METRICS),
        ]
        for name, each in measured.items()
    ]
    return np.array(rows, np.float32)


def _surprise(measured: Measured) -> float:
    return np.clip((measured.implied - measured.observed) / measured.noise, -4, 4)


def _lead(measured: Measured) -> float:
    return np.arcsinh(np.clip((measured.guessing - measured.observed) / measured.noise, -5, 25))

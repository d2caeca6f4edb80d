"""Whether the columns say anything at all about the class."""

from typing import NamedTuple

import numpy as np
from scipy import special

from metadask.common.seeds import rng_for
from metadask.crossval.metrics import row_weights
from metadask.pretrained.meta_ensemble.validation import NOISE_WITHOUT_SIGNAL, Validation
from metadask.stats.association import association_p_value
from metadask.stats.clustering import few_groups_factor
from metadask.stats.significance import LEVEL
from metadask.tables import Coded, fit_plan

_MOST_ROWS = 500
# The two tests share the level, as in Bonferroni's correction. Their p-values allow for it.
_PERMUTATION_SHARE = 0.7


class Signal(NamedTuple):
    """`found` if labels unrelated to the columns would rarely look this good: p is 0.05 or less."""

    found: bool
    p_value: float


def find_signal(coded: Coded, found: Validation, seed: int) -> Signal:
    """An exact test that needs no model, and one of the model, which sees all rows."""
    by_permutation = permutation_p_value(coded, found.y, found.groups, seed)
    p_value = min(1.0, by_permutation, _auc_p_value(found))
    return Signal(p_value <= LEVEL, p_value)


def permutation_p_value(coded: Coded, y: np.ndarray, groups: np.ndarray | None, seed: int) -> float:
    rng = rng_for(seed, "signal")
    # Of a long table, the rare classes keep more of their rows.
    rows = np.sort(np.argsort(rng.exponential(np.bincount(y)[y]))[:_MOST_ROWS])
    sample = coded.take(rows)
    X = np.c_[fit_plan(sample).apply(sample), np.isnan(sample.values[:, sample.levels == 0])]
    groups = None if groups is None else groups[rows]
    return association_p_value(X, y[rows], groups, rng) / _PERMUTATION_SHARE


def _auc_p_value(found: Validation) -> float:
    n_rows = found.effective_rows(found.placements, row_weights(found.y, "balanced_error"))
    noise = NOISE_WITHOUT_SIGNAL * few_groups_factor(found.groups) / np.sqrt(3 * n_rows)
    return float(special.ndtr((0.5 - found.roc_auc) / noise)) / (1 - _PERMUTATION_SHARE)

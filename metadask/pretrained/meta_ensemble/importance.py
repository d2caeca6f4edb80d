"""Which of the original columns matter: permutation importance, out of fold.

The measure is the probability given to the true class. At the same rate of false alarms, it finds
half as many columns again as the Brier score or the log loss.
"""

import numpy as np
import pandas as pd

from metadask.common.seeds import rng_for, seed_for
from metadask.crossval.fold_loop import splits
from metadask.ensemble.calibration import of_class
from metadask.pretrained.meta_ensemble.light_ensemble import LightEnsemble
from metadask.stats.clustering import NORMAL_QUANTILE, standard_error
from metadask.tables import Coded
from metadask.tables.preprocessing.plan import SOURCE

_TREES = 50
_SHUFFLES = 6
_MOST_ROWS = 2_000
# Rows are not quite independent, since each helps to train the models that judge the others.
_WIDENING = 1.1


def importance(
    coded: Coded, y: np.ndarray, groups: np.ndarray | None, folds: np.ndarray, seed: int
) -> pd.DataFrame:
    """A row for each column, in their order."""
    rows = sample_of(folds, _MOST_ROWS, seed)
    falls = _falls(coded.take(rows), y[rows], folds[rows], seed)
    groups = None if groups is None else groups[rows]
    means = falls.mean(axis=1)
    reach = _WIDENING * NORMAL_QUANTILE * np.array([standard_error(row, groups) for row in falls])
    low, high = (means - reach).clip(min=-1), (means + reach).clip(max=1)
    return pd.DataFrame({"importance": means, "low": low, "high": high})


def sample_of(folds: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most so many rows, among which every fold has some."""
    order = rng_for(seed, "sample").permutation(len(folds))
    firsts = order[np.unique(folds[order], return_index=True)[1]]
    return np.union1d(firsts, order[: most - len(firsts)])


def _falls(coded: Coded, y: np.ndarray, folds: np.ndarray, seed: int) -> np.ndarray:
    """``[column, row]``: what a held-out row loses when that cell is taken from another row."""
    falls = np.zeros(coded.values.T.shape)
    for fold, (kept, held) in enumerate(splits(folds, np.arange(len(y)))):
        model = LightEnsemble(coded.take(kept), y[kept], y.max() + 1, seed_for(seed, fold), _TREES)
        X, sources = model.encoded(coded), model.plan.picks[:, SOURCE]
        rows = np.tile(held, _SHUFFLES)
        donors = X[rng_for(seed, "donors", fold).integers(len(y), size=len(rows))]
        before = of_class(model.probabilities(X[held]), y[held]).mean(axis=0)
        for column in np.unique(sources):
            shuffled = model.probabilities(np.where(sources == column, donors, X[rows]))
            after = of_class(shuffled, y[rows]).reshape(-1, len(held)).mean(axis=0)
            falls[column, held] = before - after
    # Rounding must not make a constant column seem to matter.
    return falls.round(9)

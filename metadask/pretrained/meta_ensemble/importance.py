"""Which of the original columns matter: permutation importance, out of fold."""

import numpy as np
import pandas as pd

from metadask.common.seeds import rng_for, seed_for
from metadask.crossval.fold_loop import splits
from metadask.pretrained.meta_ensemble.light_ensemble import LightEnsemble
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.stats.clustering import NORMAL_QUANTILE, standard_error
from metadask.tables import Coded
from metadask.tables.checked import TrainingTable
from metadask.tables.preprocessing.plan import SOURCE

_TREES = 50
_SHUFFLES = 5
_MOST_ROWS = 2_000
_WIDENING = 1.2


def importance(table: TrainingTable, folds: np.ndarray, seed: int) -> pd.DataFrame:
    rows = np.sort(rng_for(seed, "importance").permutation(len(folds))[:_MOST_ROWS])
    rises = brier_rises(table.coded.take(rows), table.y[rows], folds[rows], seed)
    groups = None if table.groups is None else table.groups[rows]
    means = rises.mean(axis=1)
    reach = _WIDENING * NORMAL_QUANTILE * np.array([standard_error(r, groups) for r in rises])
    columns = {"importance": means, "low": means - reach, "high": means + reach}
    found = pd.DataFrame(columns, index=table.columns.header.to_flat_index().rename("column"))
    return found.sort_values("importance", ascending=False, kind="stable")


def brier_rises(coded: Coded, y: np.ndarray, folds: np.ndarray, seed: int) -> np.ndarray:
    """``[column, row]``: what a held-out row loses when that cell is taken from another row."""
    rises = np.zeros(coded.values.T.shape)
    for fold, (kept, held) in enumerate(splits(folds, np.arange(len(y)))):
        model = LightEnsemble(coded.take(kept), y[kept], y.max() + 1, seed_for(seed, fold), _TREES)
        X, sources = model.encoded(coded), model.plan.picks[:, SOURCE]
        donors = X[rng_for(seed, "donors", fold).integers(len(y), size=_SHUFFLES * len(held))]
        rows, before = np.tile(held, _SHUFFLES), _scores(model, X[held], y[held])
        for column in np.unique(sources):
            after = _scores(model, np.where(sources == column, donors, X[rows]), y[rows])
            rises[column, held] = (after.reshape(_SHUFFLES, -1) - before).mean(axis=0)
    return rises


def _scores(model: LightEnsemble, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    found = Validation(model.probabilities(X).mean(axis=0), y)
    return found.brier_scores[found.indicators]

"""Which families of tables a model is evaluated on, and which had no part in its design."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metadask.common.seeds import seed_for
from metadask.pretrained.training.tasks import REAL
from metadask.stats import held_out

N_FOLDS = 4
SET_ASIDE = 0
"""The design was chosen without this fold, so `fold_of` may not change."""

_DERIVED_WEIGHT = 0.5


def fold_of(family: str) -> int:
    return seed_for(family, "set aside") % N_FOLDS


def is_set_aside(family: str) -> bool:
    return fold_of(family) == SET_ASIDE


def held_out_splits(tasks: pd.DataFrame) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each fold, with masks of the tasks to train on and of its real tasks to evaluate on."""
    folds = tasks["family"].map(fold_of).to_numpy()
    for fold, tested in held_out(np.where(tasks["kind"] == REAL, folds, -1)):
        if (folds != fold).any():
            yield fold, folds != fold, tested


def chances_of(tasks: pd.DataFrame) -> np.ndarray:
    """How often training draws each task. The tables of a family share one table's chances."""
    is_real = tasks["kind"] == REAL
    n_tables = tasks.groupby("family")["source"].transform("nunique")
    chances = (1 / n_tables).where(is_real, _DERIVED_WEIGHT).to_numpy(np.float64)
    return chances / chances.sum()

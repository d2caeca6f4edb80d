"""Which families of tables a model is evaluated on, and which had no part in its design."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.seeds import seed_for
from metadask.pretrained.training.tasks import REAL
from metadask.stats import family_codes, family_folds, held_out

N_FOLDS = 4

# Each design was chosen without a quarter of the families, so neither rule may change.
ASSESSOR_FOLD_SET_ASIDE = 0


def is_set_aside_for_selector(family: str) -> bool:
    return seed_for(family, "set aside") % 4 == 0


def folds_by_family(families: Any) -> dict[str, int]:
    folds = family_folds(family_codes(families), N_FOLDS, seed=0)
    return dict(zip(families, folds.tolist(), strict=True))


def held_out_splits(
    tasks: pd.DataFrame, folds: Mapping[str, int]
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each fold, with masks of the tasks to train on and of its real tasks to evaluate on.

    Generated tasks have no family, and are always trained on.
    """
    by_task = tasks["family"].map({**folds, "": -1}).to_numpy()
    for fold, tested in held_out(np.where(tasks["kind"] == REAL, by_task, -1)):
        yield fold, by_task != fold, tested

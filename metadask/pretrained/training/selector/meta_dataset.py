"""All the selector's lessons as arrays, computed on Dask and kept block by block in a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metadask.common.model_files import Contents
from metadask.pretrained.training.cache import shelved
from metadask.pretrained.training.selector.tasks import blocks_of_round
from metadask.tables import Table

N_ROUNDS = 17


class SelectorTrainingData(NamedTuple):
    """Portraits and ``true_error[task, classifier]``.

    `tasks` has each one's kind, source, family, round, metric, n_train and n_classes.
    """

    tasks: pd.DataFrame
    cv_error: np.ndarray
    own: np.ndarray
    context: np.ndarray
    likeness: np.ndarray
    true_error: np.ndarray

    def take(self, chosen: Any) -> "SelectorTrainingData":
        chosen = np.asarray(chosen)
        tasks = self.tasks.iloc[chosen].reset_index(drop=True)
        return SelectorTrainingData(tasks, *(array[chosen] for array in self[1:]))


def gather_training_data(
    tables: Sequence[Table], n_rounds: int, folder: Path, client: Any
) -> SelectorTrainingData:
    """Compute the blocks that `folder` lacks, and read them all."""
    blocks = [block for number in range(n_rounds) for block in blocks_of_round(tables, number)]
    return _joined(list(shelved(blocks, folder, client, progress=True)))


def _joined(blocks: Sequence[Contents]) -> SelectorTrainingData:
    tasks = pd.DataFrame([task for about, _ in blocks for task in about["tasks"]])
    filled = [arrays for about, arrays in blocks if about["tasks"]]
    names = SelectorTrainingData._fields[1:]
    return SelectorTrainingData(
        tasks, *(np.concatenate([each[name] for each in filled]) for name in names)
    )

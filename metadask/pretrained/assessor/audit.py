"""Finding the rows of a labelled table that are most likely to be mislabelled."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.threads import one_thread
from metadask.ensemble.calibration import of_class
from metadask.pretrained.meta_model import MetaModel
from metadask.pretrained.pooling.validated import ValidatedMembers
from metadask.pretrained.scope import SCORE_LIMIT
from metadask.tables.checked import TrainingTable, seed_of

# At 1, rows of every class are as likely to be listed. Less finds more wrong labels in all.
_CLASS_ALLOWANCE = 0.75
# Up to here, it matters which of its neighbours a row is held out with.
_FEW_ROWS = 500


def audit_labels(X: Any, y: Any, groups: Any = None, *, random_state: Any = 0) -> pd.DataFrame:
    """Rank the rows by how little an ensemble trained on other rows believes their labels.

    Parameters
    ----------
    X, y : the table and its labels
    groups : array, optional
        Rows that share a value are never used to judge one another.
    random_state : int, RandomState or None

    Returns
    -------
    pandas.DataFrame
        Every row, the most doubtful first, under the index of a DataFrame `X` or else by
        position: its `label`, the ensemble's `label_proba` for that, and the likeliest other class
        as `alternative` and `alternative_proba`. A rare but true label gets a low chance too.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from metadask.points import audit_labels
    >>> X, y = load_iris(return_X_y=True)
    >>> y[0] = 2  # a mistake
    >>> audit_labels(X, y)["alternative"].head(1).to_dict()
    {0: 0}
    """
    table = TrainingTable.of(X, y, groups)
    if len(table.y) * len(table.classes) > SCORE_LIMIT:
        raise MetadaskError(f"An audit is limited to {SCORE_LIMIT:,} rows times classes.")
    first, repeats = seed_of(random_state), 2 if len(table.y) <= _FEW_ROWS else 1
    pooled = np.mean([_out_of_fold(table, first + repeat) for repeat in range(repeats)], axis=0)
    found = label_chances(pooled, table.y, table.classes)
    if isinstance(X, pd.DataFrame):
        found.index = X.index
    return found.iloc[most_doubtful_first(pooled, table.y)]


@one_thread()
def _out_of_fold(table: TrainingTable, seed: int) -> np.ndarray:
    pool, scores = ValidatedMembers.of(table, seed).pooled(MetaModel.load(None).pooling)
    return pool.probabilities(scores)


def label_chances(probabilities: np.ndarray, y: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
    """Each row's label and the likeliest other class, with their probabilities."""
    others = np.where(np.arange(len(classes)) == y[:, None], -1, probabilities)
    columns = {
        "label": classes[y],
        "label_proba": of_class(probabilities, y),
        "alternative": classes[others.argmax(axis=1)],
        "alternative_proba": others.max(axis=1),
    }
    return pd.DataFrame(columns)


def most_doubtful_first(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """An order of the rows, by their labels' out-of-fold probabilities against their classes'.

    Where the columns say little, every row of a rare class gets a low probability. That alone is
    no reason to doubt it.
    """
    chances = of_class(probabilities, y)
    sizes = np.bincount(y, minlength=probabilities.shape[1])
    usual = (np.bincount(y, chances, len(sizes)) + sizes / len(y)) / (sizes + 1)
    relative = probabilities / (usual + 1e-9) ** _CLASS_ALLOWANCE
    return np.argsort(of_class(relative, y) / relative.sum(axis=1), kind="stable")

"""Finding the rows of a labelled table that are most likely to be mislabelled."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.ensemble.calibrated import PanelOutOfFold
from metadask.ensemble.calibration import of_class
from metadask.tables.checked import TrainingTable, seed_of

MOST_ROW_CLASSES = 2_000_000


def audit_labels(X: Any, y: Any, groups: Any = None, *, random_state: Any = 0) -> pd.DataFrame:
    """Rank the rows by how little a panel trained on other rows believes their labels.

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
        position: its `label`, the panel's `label_proba` for that, and the likeliest other class
        as `alternative` and `alternative_proba`. A rare but true label gets a low chance too.
    """
    table = TrainingTable.of(X, y, groups)
    if len(table.y) * len(table.classes) > MOST_ROW_CLASSES:
        raise MetadaskError(f"An audit is limited to {MOST_ROW_CLASSES:,} rows times classes.")
    validation = PanelOutOfFold(
        table.coded, table.y, seed_of(random_state), table.groups, len(table.y)
    )
    pooled = validation.pooled[np.argsort(validation.checked)]
    others = np.where(np.arange(validation.n_classes) == table.y[:, None], -1, pooled)
    columns = {
        "label": table.classes[table.y],
        "label_proba": of_class(pooled, table.y),
        "alternative": table.classes[others.argmax(axis=1)],
        "alternative_proba": others.max(axis=1),
    }
    found = pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)
    return found.iloc[most_doubtful_first(pooled, table.y)]


def most_doubtful_first(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """An order of the rows, by their labels' out-of-fold probabilities against their classes'.

    Where the columns say little, every row of a rare class gets a low probability. That alone is
    no reason to doubt it.
    """
    chances = of_class(probabilities, y)
    sizes = np.bincount(y, minlength=probabilities.shape[1])
    usual = (np.bincount(y, chances, len(sizes)) + sizes / len(y)) / (sizes + 1)
    relative = probabilities / (usual + 1e-9)
    return np.argsort(of_class(relative, y) / relative.sum(axis=1), kind="stable")

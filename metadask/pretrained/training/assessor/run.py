"""From training tasks to a saved assessor and its figures on families that it has not seen."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from metadask.pretrained.training.assessor.evaluation import summary, task_scores
from metadask.pretrained.training.assessor.fitting import fit_network
from metadask.pretrained.training.families import (
    ASSESSOR_FOLD_SET_ASIDE,
    folds_by_family,
    held_out_splits,
)
from metadask.tables import Table

_MEMBERS, _MEMBERS_IN_FOLDS = 4, 2


def train_assessor(
    tables: Sequence[Table], tasks: pd.DataFrame, out: Path, work: Path, *, rounds: int, seed: int
) -> tuple[dict[str, int], dict[str, pd.DataFrame]]:
    """Write the model to `out`, and one without each fold to `work`. Gives counts and figures."""
    folds = folds_by_family([table.family for table in tables])
    counts = {"tables": len(tables), "families": len(folds), "lessons": len(tasks)}
    fit_network(tasks, _MEMBERS, seed).save(out, {**counts, "rounds": rounds, "seed": seed})
    scores = {}
    for fold, trained, tested in held_out_splits(tasks, folds):
        network = fit_network(tasks[trained], _MEMBERS_IN_FOLDS, seed)
        network.save(model_without(fold, work), {"without fold": fold})
        scores[fold] = task_scores(network, tasks[tested])
    figures = {"all folds": summary(pd.concat(scores.values()))} if scores else {}
    if ASSESSOR_FOLD_SET_ASIDE in scores:
        figures[f"fold {ASSESSOR_FOLD_SET_ASIDE}"] = summary(scores[ASSESSOR_FOLD_SET_ASIDE])
    return counts, figures


def model_without(fold: int, work: Path) -> Path:
    return work / f"without-fold-{fold}.npz"

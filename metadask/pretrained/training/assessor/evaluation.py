"""Training the assessor, and scoring it beside its rivals on families that it has not seen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metadask.pretrained.assessor.network import AssessorNetwork
from metadask.pretrained.training.assessor.fitting import fit_network
from metadask.pretrained.training.families import (
    ASSESSOR_FOLD_SET_ASIDE,
    folds_by_family,
    held_out_splits,
)
from metadask.stats import confidence_scores as scores
from metadask.tables import Table

_MEMBERS, _MEMBERS_IN_FOLDS = 4, 2
_FIGURES = {
    "AUROC of own confidence": "confidence",
    "AUROC of extra trees": "forest",
    "AUROC of the assessor": "assessor",
    "  over own confidence": "assessor - confidence",
    "  over extra trees": "assessor - forest",
    "accuracy error of CV": "cv_miss",
    "accuracy error of the assessor": "miss",
    "  less that of CV": "miss - cv_miss",
    "Brier score of own confidence": "confidence_brier",
    "Brier score of extra trees": "forest_brier",
    "Brier score of the assessor": "assessor_brier",
}
_BINS = [f"bin{number}" for number in range(3 * scores.N_BINS)]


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
        scores[fold] = pd.DataFrame(_scores(network, task) for task in tasks[tested].itertuples())
    figures = {"all folds": _summary(pd.concat(scores.values()))} if scores else {}
    if ASSESSOR_FOLD_SET_ASIDE in scores:
        figures[f"fold {ASSESSOR_FOLD_SET_ASIDE}"] = _summary(scores[ASSESSOR_FOLD_SET_ASIDE])
    return counts, figures


def model_without(fold: int, work: Path) -> Path:
    return work / f"without-fold-{fold}.npz"


def _scores(network: AssessorNetwork, task: Any) -> dict[str, object]:
    right, chances = task.right, network.chances(task.evidence.astype(float))
    rivals = {"assessor": chances, "confidence": task.confidence, "forest": task.forest}
    return {
        **{name: getattr(task, name) for name in ("source", "family", "n_train")},
        "miss": abs(chances.mean() - right.mean()),
        "cv_miss": abs(task.cv_accuracy - right.mean()),
        **{name: scores.auroc(right, each) for name, each in rivals.items()},
        **{f"{name}_brier": ((each - right) ** 2).mean() for name, each in rivals.items()},
        **dict(zip(_BINS, scores.binned(right, chances).ravel(), strict=True)),
    }


def _summary(found: pd.DataFrame) -> pd.DataFrame:
    """Means over tables at each training size, with intervals that resample families."""
    columns = {}
    for size, rows in found.groupby("n_train"):
        figures = pd.DataFrame({name: rows.eval(formula) for name, formula in _FIGURES.items()})
        tables = figures.groupby([rows["family"], rows["source"]]).mean()
        families = tables.index.get_level_values("family").to_numpy()
        ends = scores.mean_and_interval(tables.to_numpy(), families)
        bins = rows[_BINS].mean().to_numpy().reshape(3, -1)
        gap = [scores.calibration_error(bins), np.nan, np.nan]
        for suffix, end, last in zip(("", " low", " high"), ends, gap, strict=True):
            columns[f"{size} rows{suffix}"] = [*end, last]
    return pd.DataFrame(columns, pd.Index([*_FIGURES, "calibration error"], name="figure"))

"""The assessor beside its rivals, on tables as they are."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.pretrained.assessor.network import AssessorNetwork
from metadask.stats import confidence_scores as scores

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


def task_scores(network: AssessorNetwork, tasks: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(_scores(network, task) for task in tasks.itertuples())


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


def summary(found: pd.DataFrame) -> pd.DataFrame:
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

"""The `Outcomes` as figures, with intervals that resample families."""

import numpy as np
import pandas as pd

from metadask.stats import confidence_scores as scores
from metadask.stats import family_bootstrap, interval

_ASSESSOR_ROWS = (50, 150)
_ASSESSOR_FIGURES = {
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


def family_means(found: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return found.groupby("family")[columns].mean()


def regret_saved(found: pd.DataFrame, ours: str) -> pd.Series:
    """Regrets, averaged by family, and the share of CV's that the column `ours` saves."""
    means = family_means(found, ["cv", ours, "best"])
    regrets = means[["cv", ours]].sub(means["best"], axis=0)
    resampled = family_bootstrap(regrets.to_numpy(), np.arange(len(regrets)), seed=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        low, high = interval(1 - resampled[:, 1] / resampled[:, 0])
        theirs, mine = regrets.to_numpy().mean(axis=0)
        saved = {"saved": 1 - mine / theirs, "saved low": low, "saved high": high}
    counts = {"tasks": len(found), "families": len(means)}
    return pd.Series({**counts, "CV's regret": theirs, "regret": mine, **saved}, dtype=object)


def assessor_figures(found: pd.DataFrame) -> pd.DataFrame:
    """Means over tables at each training size."""
    columns = {}
    for size, rows in found[found["n_train"].isin(_ASSESSOR_ROWS)].groupby("n_train"):
        named = rows.drop(columns="bins")
        figures = pd.DataFrame({name: named.eval(how) for name, how in _ASSESSOR_FIGURES.items()})
        tables = figures.groupby([rows["family"], rows["source"]]).mean()
        families = tables.index.get_level_values("family").to_numpy()
        ends = scores.mean_and_interval(tables.to_numpy(), families)
        bins = np.mean(rows["bins"].tolist(), axis=0)
        gap = [scores.calibration_error(bins), np.nan, np.nan]
        for suffix, end, last in zip(("", " low", " high"), ends, gap, strict=True):
            columns[f"{size} rows{suffix}"] = [*end, last]
    return pd.DataFrame(columns, pd.Index([*_ASSESSOR_FIGURES, "calibration error"], name="figure"))

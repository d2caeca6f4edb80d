"""The notes of Krijthe (2012), 4.3.4: does a transform that lowers complexity lower the error?"""

from typing import Any

import pandas as pd
import xarray as xr
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from metadask.experiments.comparison import correlation_columns, counted_results, mean_columns
from metadask.experiments.setting import TWO_CLASS_NOTE, Reproduction, Setting
from metadask.measures import MEASURES
from metadask.studies.transform.study import TransformStudy

_ROWS = 200
_TRANSFORMS = {
    "forest labels": "forest_labels",
    "discriminant": LinearDiscriminantAnalysis(),
    "pca to 80%": PCA(0.8),
}
_MEASURES = ["F1", "F1v", "F3", "L2", "N1", "N2", "N3"]
_CLASSIFIERS = ["nearest_mean", "logistic", "knn", "tree"]


def lower_complexity(setting: Setting) -> Reproduction:
    """Whether the error falls where a transform makes a table look simpler."""
    study = TransformStudy(
        setting.two_class_tables(),
        _TRANSFORMS,
        rows=["training", "held_out"],
        measures=_MEASURES,
        classifiers=_CLASSIFIERS,
        n_train=_ROWS,
        **setting.options(1),
    )
    results = setting.run("lower-complexity", study).compute()
    change = (results["after"] - results["before"]).squeeze("n_train")
    change = change.transpose("dataset", "transform", ...)
    errors = change.sel(rows="held_out", feature=[f"error_{name}" for name in _CLASSIFIERS])
    errors = errors.assign_coords(feature=_CLASSIFIERS)
    notes = [
        TWO_CLASS_NOTE,
        f"Errors are on a held-out half of up to {_ROWS} rows. The other half fits the transform "
        "and the classifier. On training rows, all rows both fit the transform and are measured.",
        "The correlations are within transforms, with the fall of the classifiers' mean error.",
    ]
    n3 = change.sel(feature="N3").rename(rows="column")
    return Reproduction(
        f"Is lower complexity better? ({counted_results(results)})",
        {
            "Change in N3, by the rows that are measured": _means(n3, setting.seed),
            "Change in the error": _means(errors.rename(feature="column"), setting.seed),
            "Rank correlation of looking simpler with erring less": _correlations(
                change, errors.mean("feature", skipna=False), setting.seed
            ),
        },
        notes,
    )


def _means(change: xr.DataArray, seed: int) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for name in change["column"].values.tolist():
        columns |= mean_columns(name, change.sel(column=name).values, change, seed)
    return pd.DataFrame(columns, change.indexes["transform"])


def _correlations(change: xr.DataArray, error: xr.DataArray, seed: int) -> pd.DataFrame:
    table: dict[str, dict[str, float]] = {name: {} for name in _MEASURES}
    for name, row in table.items():
        for rows in change["rows"].values.tolist():
            simpler = change.sel(feature=name, rows=rows).values * int(MEASURES[name].direction)
            row |= correlation_columns(rows, simpler, -error.values, change, seed)
    return pd.DataFrame.from_dict(table, orient="index").rename_axis("measure")

"""Evaluating meta-classifiers on the results of a point study."""

from collections.abc import Mapping, Sequence
from typing import Any

import dask
import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import rankdata

from metadask.analysis.points.meta_classifiers import (
    DEFAULT_META_CLASSIFIERS,
    MODES,
    MetaLevel,
    MetaPredictions,
    PointSample,
    sample_points,
)
from metadask.analysis.results import (
    chosen,
    dataset_statuses,
    failed,
    families_of,
    labels_of,
    read_results,
    require_finished,
    warn_of_pending,
)
from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.crossval import named_estimators
from metadask.engine import beside_studies
from metadask.stats import confidence_scores as scores
from metadask.stats import family_folds
from metadask.store import Status

BASELINES = ("always_right", "cv", "confidence")
ENDS = ("", "_low", "_high")
CELL = ("mode", "meta_classifier", "classifier")
MOST_POINTS = 5_000_000

_FEWEST_FAMILIES = 4
_PER_TABLE = ("error", "auroc", "brier", "estimated_accuracy")


@beside_studies()
def evaluate_points(
    results: Any,
    meta_classifiers: Any = None,
    *,
    classifiers: Sequence[str] | None = None,
    modes: Sequence[str] = tuple(MODES),
    folds: int = 5,
    points_per_table: int = 300,
    max_train: int = 6_000,
    seed: int = 0,
) -> xr.Dataset:
    """Predict each point's correctness from other families' points, and score the predictions.

    It needs at least four families, and takes at most 5,000,000 points.

    Parameters
    ----------
    results : xarray.Dataset or path
        Of a `PointStudy`. A dataset that lacks a classifier's cell is left out, and counted in
        ``attrs["n_left_out"]``.
    meta_classifiers : names and estimators, or ``{name: name or estimator}``, optional
        By default the paper's five, logistic regression and extra trees. Four more are always
        added. "best" is, in each fold, the one that errs least on a quarter of the training
        families, which is set aside. "always_right" is the paper's baseline, "cv" gives every point
        the accuracy of cross-validation inside the training rows, and "confidence" is the base
        classifier's own, which is NaN in the mode "with_label".
    classifiers : list of str, optional
        The base classifiers. By default all.
    modes : "with_label", "without_label" or both
    folds : int
        Folds of families. Five make five splits of 80 to 20.
    points_per_table : int
        A longer table is scored on a sample.
    max_train : int
        The most points that a meta-classifier learns from; for k-NN, Parzen and the RBF SVM at
        most 2,500.
    seed : int

    Returns
    -------
    xarray.Dataset
        Every table counts alike. A variable marked † comes with ``_low`` and ``_high``, the ends
        of a 95% interval that resamples families.

        Over ``mode, meta_classifier, classifier``:

        - `error` †, `auroc` †, `brier` †, `calibration_error`
        - `accuracy_error` †: the mean absolute error of `estimated_accuracy`
        - with ``bin``: `bin_share` of the points, their mean `bin_chance`, and `bin_correct`
        - with ``coverage``: `risk`, the base classifier's error rate on the most trusted points
        - with ``dataset``: `estimated_accuracy`, `table_error` and `table_auroc`

        Over ``mode, meta_classifier``, for ranking the base classifiers by `estimated_accuracy`:
        `rank_correlation` † (Spearman's) and the `regret` † of the first.

        `accuracy` is over ``classifier, dataset``, on the points that were scored. `chosen` names
        "best" over ``mode, classifier, fold``.

    Examples
    --------
    >>> scores = md.evaluate_points("points.zarr", ["logistic"], folds=2)
    >>> scores.meta_classifier.values.tolist()
    ['logistic', 'best', 'always_right', 'cv', 'confidence']
    """
    modes = chosen("mode", modes, MODES)
    most = whole_number("points_per_table", points_per_table, least=1)
    results, n_left_out = _complete(read_results(results, "points", classifiers=classifiers))
    level = _meta_level(results, n_left_out, meta_classifiers, folds, max_train, seed)
    if results["n_points"].values.clip(max=most).sum() > MOST_POINTS:
        raise MetadaskError(f"That is over {MOST_POINTS:,} points. Lower points_per_table.")
    by_mode = [_mode_scores(results, level, mode, most) for mode in modes]
    tables = xr.concat(by_mode, "mode").assign_coords(mode=modes)
    return _summary(tables, results, level).assign_attrs(n_left_out=n_left_out)


def base_accuracies(results: xr.Dataset) -> pd.DataFrame:
    """By base classifier: on how many datasets it has an accuracy, and their mean and range."""
    accuracy = results["accuracy"].reset_coords(drop=True).to_series().groupby("classifier")
    return accuracy.agg(["count", "mean", "min", "max"]).rename(columns={"count": "datasets"})


def _complete(results: xr.Dataset) -> tuple[xr.Dataset, int]:
    """The datasets on which every classifier has results, and the number of the others."""
    results = results.isel(n_train=0, drop=True, missing_dims="ignore")
    statuses = dataset_statuses(results)
    require_finished(results, statuses)
    warn_of_pending(statuses)
    usable = (
        (statuses == Status.OK) & ~failed(results).any("classifier") & (results["n_points"] > 0)
    )
    return results.isel(dataset=usable.values), int((~usable).sum())


def _meta_level(
    results: xr.Dataset, n_left_out: int, specs: Any, folds: int, max_train: int, seed: int
) -> MetaLevel:
    seed = whole_number("seed", seed, least=0)
    estimators = named_estimators(DEFAULT_META_CLASSIFIERS if specs is None else specs, seed)
    for name in estimators.keys() & {"best", *BASELINES}:
        raise MetadaskError(f"The name {name!r} is taken. Give that meta-classifier another.")
    families = families_of(results)
    if len(np.unique(families)) < _FEWEST_FAMILIES:
        raise MetadaskError(
            f"Splitting by family needs finished tables of {_FEWEST_FAMILIES} families, and there "
            f"are {len(np.unique(families))}. {n_left_out} datasets are pending, failed "
            "or left out."
        )
    assigned = family_folds(families, whole_number("folds", folds, least=2), seed)
    most = whole_number("max_train", max_train, least=10)
    return MetaLevel(estimators, families, assigned, most, seed)


def _mode_scores(results: xr.Dataset, level: MetaLevel, mode: str, most: int) -> xr.Dataset:
    features, names = labels_of(results, MODES[mode]), labels_of(results, "classifier")
    samples = [sample_points(results.sel(classifier=n), mode, most, level.seed) for n in names]
    tasks = [
        dask.delayed(_cell_scores)(dask.delayed((level, points, features), traverse=False))
        for points in samples
    ]
    return xr.concat(dask.compute(*tasks), "classifier").assign_coords(classifier=names)


def _cell_scores(work: tuple[MetaLevel, PointSample, list[str]]) -> xr.Dataset:
    """The scores on each table, for one mode and one base classifier."""
    level, points, features = work
    predictions, best = level.predictions(points)
    predictions |= _baselines(points, features)
    tables = np.split(np.arange(len(points.right)), np.flatnonzero(np.diff(points.dataset)) + 1)
    scored = [
        [_table_scores(points.right[rows], says[rows], chances[rows]) for rows in tables]
        for says, chances in predictions.values()
    ]
    dims = {"bins": ("part", "bin"), "risk": ("coverage",), **dict.fromkeys(_PER_TABLE, ())}
    variables: dict[str, Any] = {
        name: (("meta_classifier", "dataset", *more), [[t[name] for t in row] for row in scored])
        for name, more in dims.items()
    }
    variables["accuracy"] = "dataset", [points.right[rows].mean() for rows in tables]
    variables["chosen"] = "fold", best
    return xr.Dataset(variables, {"meta_classifier": list(predictions)})


def _baselines(points: PointSample, features: list[str]) -> dict[str, MetaPredictions]:
    def column(name: str) -> np.ndarray:
        absent = np.full(len(points.right), np.nan)
        return points.X[:, features.index(name)].astype(float) if name in features else absent

    chances = np.ones(len(points.right)), column("cv_accuracy"), column("confidence")
    return {name: MetaPredictions(c >= 0.5, c) for name, c in zip(BASELINES, chances, strict=True)}


def _table_scores(right: np.ndarray, says: np.ndarray, chances: np.ndarray) -> Mapping[str, Any]:
    if np.isnan(chances).any():
        some = _table_scores(right, says, np.ones(len(right)))
        return {name: np.nan * value for name, value in some.items()}
    return {
        "error": (says != right).mean(),
        "auroc": scores.auroc(right, chances),
        "brier": ((chances - right) ** 2).mean(),
        "estimated_accuracy": chances.mean(),
        "bins": scores.binned(right, chances),
        "risk": scores.risks(right, chances),
    }


def _summary(tables: xr.Dataset, results: xr.Dataset, level: MetaLevel) -> xr.Dataset:
    accuracy, estimate = tables["accuracy"].isel(mode=0, drop=True), tables["estimated_accuracy"]
    averaged = {name: tables[name] for name in ("error", "auroc", "brier")}
    averaged |= {"accuracy_error": abs(estimate - accuracy), **_rankings(estimate, accuracy)}
    found = _curves(tables)
    for name, values in averaged.items():
        values = values.transpose("dataset", ...)
        ends = scores.mean_and_interval(values.values, level.families, level.seed)
        for suffix, end in zip(ENDS, ends, strict=True):
            found[name + suffix] = values.dims[1:], end
    found |= {"accuracy": accuracy, "estimated_accuracy": estimate, "chosen": tables["chosen"]}
    found |= {"table_error": tables["error"], "table_auroc": tables["auroc"]}
    origins = {n: ("dataset", results[n].values) for n in ("dataset", "source", "family", "draw")}
    middles = (np.arange(scores.N_BINS) + 0.5) / scores.N_BINS
    coords = {"bin": middles, "coverage": scores.COVERAGES, "test_fold": ("dataset", level.folds)}
    counts = {"n_datasets": len(level.folds), "n_families": int(level.families.max()) + 1}
    attrs = {"kind": "points", **counts}
    return xr.Dataset(found, attrs=attrs).assign_coords(origins | coords).transpose(*CELL, ...)


def _curves(tables: xr.Dataset) -> dict[str, Any]:
    bins = tables["bins"].mean("dataset", skipna=False)
    share, chances, hits = (bins.isel(part=part) for part in range(3))
    return {
        "calibration_error": (bins.dims[:-2], scores.calibration_error(bins.values)),
        "bin_share": share,
        "bin_chance": chances / share,
        "bin_correct": hits / share,
        "risk": tables["risk"].mean("dataset", skipna=False),
    }


def _rankings(estimate: xr.DataArray, accuracy: xr.DataArray) -> dict[str, xr.DataArray]:
    def centred_ranks(values: xr.DataArray) -> xr.DataArray:
        ranks = values.copy(data=rankdata(values, axis=values.get_axis_num("classifier")))
        return ranks - (values.sizes["classifier"] + 1) / 2

    def total(values: xr.DataArray) -> xr.DataArray:
        return values.sum("classifier", skipna=False)

    said, true = centred_ranks(estimate), centred_ranks(accuracy)
    first = estimate == estimate.max("classifier")
    return {
        "rank_correlation": total(said * true) / (total(said**2) * total(true**2)) ** 0.5,
        "regret": accuracy.max("classifier") - total(first * accuracy) / total(first),
    }

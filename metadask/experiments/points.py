"""Cramer et al., tables 1 to 3: predicting whether a classifier is right on each point."""

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.points.evaluation import evaluate_points
from metadask.experiments.comparison import mean_columns, score_columns
from metadask.experiments.setting import NOT_THE_SAME_TABLES, Reproduction, Setting
from metadask.report.plots.confidence import calibration, risk_coverage
from metadask.studies.points.study import PAPER_CLASSIFIERS, PointStudy
from metadask.tables import Table, load_tables

_TABLE_1 = {
    "classes": (2, 48, 6, 3, 7.5),
    "rows": (8, 20_000, 1131.2, 345, 2549.6),
    "features": (1, 7129, 102.5, 13, 654.2),
}
# In the order of PAPER_CLASSIFIERS. The rows of table 3 are meta-classifiers.
_TABLE_2 = {
    "paper, all": (69.97, 68.33, 66.22, 68.63, 55.63),
    "paper, training": (69.79, 69.08, 66.55, 68.81, 55.84),
    "paper, test": (70.69, 68.53, 64.07, 67.89, 54.77),
}
_TABLE_3 = {
    "pruned_tree": (76.08, 77.56, 68.93, 79.52, 66.86),
    "knn": (76.79, 73.25, 75.21, 60.38, 69.12),
    "naive_bayes": (70.51, 60.60, 64.48, 62.66, 81.44),
    "ripper": (79.28, 69.03, 69.87, 74.82, 71.12),
    "rbf_svm": (62.66, 69.55, 59.00, 93.54, 91.11),
    "best": (79.28, 77.56, 75.21, 93.54, 91.11),
    "always_right": _TABLE_2["paper, test"],
}
_MODES = {"with_label": "With the true label", "without_label": "Without the label"}
_NOTES = [
    NOT_THE_SAME_TABLES,
    "Every family is tested once, in five splits of 80 to 20. The paper has one split of tables.",
    'The paper chose its "best" on the test tables. Ours is chosen on training families alone.',
    '"cv" is cross-validation inside the training rows of each fold. Over the folds it meets the '
    "very points that it is scored on, so its estimates and rankings are flattered.",
]


def points(setting: Setting) -> Reproduction:
    """Cramer et al., tables 1 to 3: five base and five meta-classifiers, point by point."""
    tables = load_tables(setting.source())[: setting.n_datasets]
    results = setting.run("points", PointStudy(tables, seed=setting.seed))
    scores = evaluate_points(results, classifiers=PAPER_CLASSIFIERS, seed=setting.seed)
    found = {
        "Table 1: the tables": _sizes(tables),
        "Table 2: mean accuracy of the base classifiers": _base_accuracy(results, scores),
    }
    for mode, words in _MODES.items():
        one = scores.sel(mode=mode).dropna("meta_classifier", subset=["error"])
        found[f"Table 3: accuracy of each meta-classifier. {words}"] = _meta_accuracy(one)
        found[f"Means over the base classifiers. {words}"] = _qualities(one)
        found[f"Estimating and ranking accuracies on a table. {words}"] = _estimates(one)
    found["Meta-level error of the best"] = _headline(scores)
    counts = f"{scores.attrs['n_datasets']} tables in {scores.attrs['n_families']} families"
    plots = {"points-calibration": calibration, "points-risk": risk_coverage}
    figures = [setting.save(name, plot(scores).figure) for name, plot in plots.items()]
    return Reproduction(f"Point-based meta-learning ({counts})", found, _NOTES, figures)


def _sizes(tables: list[Table]) -> pd.DataFrame:
    sizes = pd.DataFrame([(t.y.nunique(), *t.X.shape) for t in tables], columns=list(_TABLE_1))
    ours = sizes.agg(["min", "max", "mean", "median", "std"])
    both = pd.concat({"paper": pd.DataFrame(_TABLE_1, ours.index).T, "ours": ours.T})
    return both.swaplevel().loc[list(_TABLE_1)].rename_axis(["count", "of"]).round(1)


def _base_accuracy(results: xr.Dataset, scores: xr.Dataset) -> pd.DataFrame:
    accuracy = results["accuracy"].sel(dataset=scores["dataset"], classifier=scores["classifier"])
    values = accuracy.squeeze("n_train").transpose("dataset", "classifier").values
    table = pd.DataFrame(_TABLE_2, pd.Index(PAPER_CLASSIFIERS, name="classifier")) / 100
    tested = scores["test_fold"].values == 0
    first = {"first split, training": values[~tested], "first split, test": values[tested]}
    ours = mean_columns("ours", values, scores) | {
        k: part.mean(axis=0) for k, part in first.items()
    }
    return table.assign(**ours)


def _meta_accuracy(one: xr.Dataset) -> pd.DataFrame:
    ours = pd.DataFrame(1 - one["error"].values, _names(one), PAPER_CLASSIFIERS)
    paper = pd.DataFrame(_TABLE_3, PAPER_CLASSIFIERS).T / 100
    table = ours.assign(**mean_columns("mean", _over_bases(1 - one["table_error"]), one))
    if one["mode"] == "with_label":
        rows = paper.assign(mean=paper.mean(axis=1)).rename("paper: {}".format)
        table = pd.concat([table, rows])
    return table.rename_axis(index="meta-classifier", columns=None)


def _qualities(one: xr.Dataset) -> pd.DataFrame:
    columns = mean_columns("AUROC", _over_bases(one["table_auroc"]), one)
    columns["Brier"] = one["brier"].mean("classifier").values
    columns["calibration error"] = one["calibration_error"].mean("classifier").values
    return pd.DataFrame(columns, _names(one))


def _estimates(one: xr.Dataset) -> pd.DataFrame:
    misses = _over_bases(abs(one["estimated_accuracy"] - one["accuracy"]))
    columns = mean_columns("accuracy error", misses, one)
    columns |= score_columns(one, {"rank_correlation": "rank correlation", "regret": "regret"})
    return pd.DataFrame(columns, _names(one))


def _headline(scores: xr.Dataset) -> pd.DataFrame:
    errors = scores["table_error"].mean("classifier").transpose("dataset", "mode", ...)
    best, baseline = (errors.sel(meta_classifier=name).values for name in ("best", "always_right"))
    columns = mean_columns("best", best, scores) | mean_columns("always right", baseline, scores)
    table = pd.DataFrame(columns, scores["mode"].values)
    paper = {"best": _TABLE_3["best"], "always right": _TABLE_3["always_right"]}
    table.loc["paper"] = {name: 1 - np.mean(row) / 100 for name, row in paper.items()}
    return table.assign(ratio=table["best"] / table["always right"]).rename_axis("mode")


def _over_bases(values: xr.DataArray) -> np.ndarray:
    return values.mean("classifier").transpose("dataset", "meta_classifier").values


def _names(one: xr.Dataset) -> pd.Index:
    return pd.Index(one["meta_classifier"].values, name="meta-classifier")

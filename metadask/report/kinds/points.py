"""What a point study found: whether a classifier's mistakes can be foreseen."""

from functools import partial

import pandas as pd
import xarray as xr

from metadask.analysis.points.evaluation import CELL, ENDS, base_accuracies, evaluate_points
from metadask.analysis.results import labels_of, with_dims
from metadask.report.plots.confidence import calibration, risk_coverage
from metadask.report.summary import Summary
from metadask.report.text import INTERVALS, folded_intervals, spaced

_SCORES = ["error", "auroc", "calibration_error", "accuracy_error"]
_MODES = {"without_label": "without the label", "with_label": "with the label"}


def add_points(summary: Summary, results: xr.Dataset) -> None:
    table = base_accuracies(results)
    working = table.index[table["datasets"] > 0].tolist()
    # Before the scores, since it stands even with too few families for those.
    if working:
        summary.add_table("Out-of-fold accuracy of the base classifiers", table)
    add_point_scores(summary, evaluate_points(results, classifiers=working or None))


def add_point_scores(summary: Summary, scores: xr.Dataset) -> None:
    scores = with_dims(scores, *CELL)
    names = labels_of(scores, "meta_classifier")
    for mode in (mode for mode in _MODES if mode in scores["mode"]):
        part, about = scores.sel(mode=mode), _MODES[mode]
        means = part[_SCORES].mean("classifier").to_dataframe()[_SCORES].dropna(how="all")
        summary.add_table(f"Meta-classifiers {about}, over all base classifiers", spaced(means))
        if {"best", "confidence", "always_right"} <= set(names):
            summary.findings.append(_finding(mode, part))
            best = _by_classifier(part.sel(meta_classifier="best"))
            summary.add_table(f"“best” {about}, by base classifier", best)
            summary.pictures |= {
                f"Calibration {about}.": partial(calibration, scores, mode=mode),
                f"Risk against coverage {about}.": partial(risk_coverage, scores, mode=mode),
            }
    summary.notes += [
        f"Judged on {scores.attrs['n_datasets']:,} datasets in {scores.attrs['n_families']:,} "
        "families, each unseen by the meta-classifier. “best” is chosen on training families.",
        "Error is the share of points whose correctness is misjudged. Accuracy error is the mean "
        "gap between a table's estimated and real accuracy.",
        INTERVALS,
    ]
    if left_out := scores.attrs["n_left_out"]:
        summary.notes.append(f"{left_out:,} datasets lack a classifier's result and are left out.")


def _finding(mode: str, scores: xr.Dataset) -> str:
    error, auroc = (scores[name].mean("classifier").to_series() for name in ("error", "auroc"))
    if mode == "with_label":
        return (
            f"Given a point's label, whether it is classified correctly is misjudged for "
            f"{error['best']:.1%} of points, against {error['always_right']:.1%} for the "
            "baseline “always right”."
        )
    return (
        f"Without their labels, right and wrong predictions are told apart with an AUROC of "
        f"{auroc['best']:.3f}, against {auroc['confidence']:.3f} for the classifiers' own "
        "confidence."
    )


def _by_classifier(scores: xr.Dataset) -> pd.DataFrame:
    names = [name + end for name in _SCORES for end in ENDS if name + end in scores]
    return folded_intervals(spaced(scores[names].to_dataframe()[names]))

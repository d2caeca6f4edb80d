"""One offline page on a fitted model. It holds no value of any training row."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from metadask.common.wording import printable, quoted
from metadask.report.html import page_path, render, svg, write_page
from metadask.report.model.methods import methods_paragraph
from metadask.report.model.verdict import Verdict, percent
from metadask.report.plots import diagnostics as plots
from metadask.report.text import number
from metadask.tables.guards.caution import IDENTIFIER, SUBJECTS

_MOST_CLASSES, _MOST_COLUMNS, _MOST_DOUBTFUL, _MOST_LINES = 12, 12, 10, 1000
_METRICS = {
    "error": ("Error", "the share of wrong predictions"),
    "balanced_error": ("Balanced error", "the same, if all classes were equally common"),
    "roc_auc": ("AUC", "how often a row of {positive} is ranked above a row of another class"),
    "sensitivity": ("Sensitivity", "the share of {positive} rows that are found"),
    "specificity": ("Specificity", "the share of the other rows that are cleared"),
    "brier": ("Brier score", "the squared error of the probabilities; lower is better"),
    "log_loss": ("Log loss", "like the Brier score, but harder on confident mistakes"),
}


def write_model_page(verdict: Verdict, out: str | os.PathLike[str], name: str = "") -> Path:
    path, found = page_path(out), verdict.found
    drawn = {"roc": plots.roc, "calibration": plots.calibration}
    if verdict.is_useful:
        drawn |= {"importance": partial(plots.importance, most=_MOST_COLUMNS)}
        drawn |= {"forecast": plots.forecast}
    page = render(
        "model.html",
        name=name or path.stem,
        verdict=verdict,
        cautions=verdict.model.cautions_,
        positive=None if verdict.model.positive_ is None else quoted(verdict.model.positive_),
        estimates=_estimates(verdict),
        pictures={key: svg(partial(draw, found), trimmed=False) for key, draw in drawn.items()},
        confusion=_confusion(verdict),
        methods=methods_paragraph(verdict),
        **(_of_a_useful_model(verdict) if verdict.is_useful else {}),
    )
    return write_page(path, page)


def _estimates(verdict: Verdict) -> list[dict[str, str]]:
    estimates, positive = verdict.model.estimates_, verdict.model.positive_
    positive = "a class" if positive is None else quoted(positive)
    return [
        {
            "name": name,
            "meaning": meaning.format(positive=positive),
            **{end: number(value, 2) for end, value in estimates.loc[metric].items()},
            "guessing": number(verdict.found.guessing.get(metric), 2),
        }
        for metric, (name, meaning) in _METRICS.items()
        if metric in estimates.index
    ]


def _confusion(verdict: Verdict) -> tuple[str, pd.DataFrame]:
    found = verdict.found
    if len(found.classes) > _MOST_CLASSES:
        by_class = found.by_class().rename(columns={"taken_for": "most often taken for"})
        return "Rows and mistakes by class", by_class.rename_axis("true class")
    matrix = found.confusion.add_prefix("→ ").rename_axis("true class")
    return "Rows by true class, and → by the class that was predicted", matrix


def _of_a_useful_model(verdict: Verdict) -> dict[str, Any]:
    doubtful = verdict.found.doubtful_labels()
    shown = doubtful[:_MOST_DOUBTFUL].set_axis(
        ["label", "chance", "likelier", "its chance"], axis=1
    )
    shown[["chance", "its chance"]] = shown[["chance", "its chance"]].map(percent)
    forecast = verdict.found.forecast.map(percent).rename_axis("rows")
    return {
        "n_hidden_columns": max(0, verdict.model.n_features_in_ - _MOST_COLUMNS),
        "forecast": forecast.set_axis(["error", "from", "to"], axis=1),
        "doubtful": shown,
        "n_doubtful": len(doubtful),
        "formula": _formula(verdict),
    }


def _formula(verdict: Verdict) -> dict[str, Any]:
    """Or the `reason` why there is none."""
    if any(each.columns for each in verdict.model.cautions_ if each.kind in (SUBJECTS, IDENTIFIER)):
        return {
            "reason": "A column seems to identify rows or subjects, and a formula could name them."
        }
    formula = verdict.model.formula()
    if formula.coefficients.size > _MOST_LINES:
        return {"reason": "It is too long for a page. In Python, model.formula() gives it."}
    # A name may hold a line break, which must not begin a line of the formula.
    coefficients = formula.coefficients.rename(index=_as_text, columns=_as_text)
    return {
        "lines": str(replace(formula, coefficients=coefficients)),
        "error": list(map(percent, formula.estimates.loc["error"])),
        "auc": number(formula.estimates.loc["roc_auc", "estimate"], 2),
        "extra": list(map(_more_or_fewer, formula.extra_error)),
        "threshold": formula.threshold,
        "fill": formula.fill.map("{:.8g}".format).rename_axis("column").to_frame("counts as"),
    }


def _more_or_fewer(share: float) -> str:
    return f"{abs(100 * share):.1f} {'fewer' if share < 0 else 'more'}"


def _as_text(name: Any) -> str:
    return printable(str(name))

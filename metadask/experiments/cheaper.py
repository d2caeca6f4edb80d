"""Krijthe (2012), section 5.4: what a selector loses by seeing less than full cross-validation."""

from typing import Any

import pandas as pd
import xarray as xr

from metadask import measures
from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selectors.regret import Regret
from metadask.experiments.comparison import counted_with_families, score_table
from metadask.experiments.estimators import MEASURES, estimated_results
from metadask.experiments.setting import TWO_CLASS_NOTE, Reproduction, Setting
from metadask.report.plots.cost import regret_against_cost

# For each trained selector, the estimate that it corrects and the groups of measures that it sees.
_TRAINED = {
    "simple": (None, ["simple"]),
    "all measures": (None, MEASURES),
    "holdout + simple": ("holdout", ["simple"]),
    "5cv + simple": ("5cv", ["simple"]),
    "cv + all measures": ("cv", MEASURES),
}
_PLAIN = ("holdout", "5cv", "cv")


def cheaper_than_cv(setting: Setting) -> Reproduction:
    """Regret against cost, for selectors that see only measures, one holdout, or full CV."""
    results = estimated_results(setting)
    trained = {
        name: Regret(estimate=each, features=seen) for name, (each, seen) in _TRAINED.items()
    }
    selectors = {name: name for name in ("random", "single_best", *_PLAIN)} | trained
    scores = evaluate(results, selectors, folds=5, baseline="single_best", seed=setting.seed)
    needs: dict[str, tuple[str | None, list[str]]] = {name: (name, []) for name in _PLAIN}
    needs |= _TRAINED
    seconds = pd.Series({name: _seconds(results, *each) for name, each in needs.items()})
    seconds = seconds.reindex(scores.indexes["selector"], fill_value=0)

    columns = {"regret": "regret", "regret_vs_cv": "less cv's"}
    table = score_table(scores, columns | {"regret_vs_baseline": "less single_best's"})
    table = table.assign(time=seconds / seconds["cv"]).sort_values(["time", "regret"])
    table["on the frontier"] = table["regret"] == table["regret"].cummin()
    notes = [
        TWO_CLASS_NOTE,
        "A selector that names measures is `regret`, scored on families that it has not seen.",
        "Time is in units of cv, which is 5 x 10 folds. Each measure is timed as if it ran alone.",
    ]
    return Reproduction(
        f"Cheaper than CV, on 20 to 100 rows ({counted_with_families(scores)})",
        {"Selectors, from the cheapest": table},
        notes,
        [setting.save("cheaper-than-cv", _figure(table))],
    )


def _seconds(results: xr.Dataset, estimate: str | None, groups: list[str]) -> float:
    """What the evidence about one dataset takes."""
    names = [name for group in groups for name in measures.names(group)]
    parts = [results["measure_seconds"].sel(feature=names)] if names else []
    if estimate == "cv":
        parts.append(results["cv_seconds"])
    elif estimate:
        parts.append(results["procedure_seconds"].sel(procedure=estimate))
    return sum(float(part.mean("dataset").sum()) for part in parts)


def _figure(table: pd.DataFrame) -> Any:
    """As the plot of procedures' costs, but in units of cv, which hold on any machine."""
    shown = table.loc[table["time"] > 0, ["regret", "regret low", "regret high", "time"]]
    shown = shown.set_axis(["regret", "regret_low", "regret_high", "seconds"], axis=1)
    ax = regret_against_cost(shown.rename_axis("procedure").to_xarray().assign_coords(n_train=100))
    ax.axhline(table.loc["single_best", "regret"], color="grey", linestyle=":")
    ax.set_xlim(ax.get_xlim())
    frontier = table.loc[table["on the frontier"], ["time", "regret"]].to_numpy()
    ax.stairs(frontier[:, 1], [*frontier[:, 0], ax.get_xlim()[1]], baseline=None, color="grey")
    title = "Solid: the frontier. Dotted: always the classifier that is best on average."
    ax.set_title(title, fontsize="small")
    ax.set_xlabel("Time, as a share of that of 5 x 10-fold CV")
    return ax.figure

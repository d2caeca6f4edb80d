"""The summary of each kind of study."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from metadask.analysis.progress import cell_counts, unstarted
from metadask.analysis.results import kind_of, labels_of, read_results
from metadask.analysis.selectors.registry import named_selectors
from metadask.common.errors import MetadaskError
from metadask.engine import beside_studies
from metadask.report.kinds.combination import add_bagging, add_transforms
from metadask.report.kinds.points import add_point_scores, add_points
from metadask.report.kinds.procedures import add_procedures
from metadask.report.kinds.selection import add_scores, add_selection
from metadask.report.summary import Summary, listed, optional
from metadask.store import FAULTS, size_names

_KINDS: dict[str, Callable[..., None]] = {
    "selection": add_selection,
    "bagging": add_bagging,
    "transform": add_transforms,
    "points": add_points,
}
_HELD_OUT = "judged on datasets that they were not trained on"
# Scores are known by a variable that only they have.
_SCORES = {
    "regret_variance": (f"Selectors, {_HELD_OUT}", add_scores),
    "optimism": ("Validation procedures against the truth", add_procedures),
    "risk": (f"Meta-classifiers, {_HELD_OUT}", add_point_scores),
}


@beside_studies()
def summarise(results: Any, *, selectors: Any = None, score: str | None = None) -> Summary:
    """The finding and its tables: text in a terminal, and HTML in a notebook.

    Parameters
    ----------
    results : the results of any study, or the path of its store
        Or what `evaluate`, `evaluate_points` or `compare_procedures` returned.
    selectors, score : optional
        For the results of a selection study, as for `evaluate`. A bagging study takes `score`.

    Returns
    -------
    Summary

    Examples
    --------
    >>> summary = md.summarise(md.evaluate(results, ["cv", "single_best"]))
    >>> summary.title
    'Selectors, judged on datasets that they were not trained on'
    >>> sentences, frames = summary.findings, summary.tables
    """
    for variable, (subject, add) in _SCORES.items():
        if isinstance(results, xr.Dataset) and variable in results:
            if score not in (None, results.attrs.get("score")):
                raise MetadaskError(
                    f"These scores are not by {score}. Give score= when you make them."
                )
            summary = Summary(subject)
            add(summary, results)
            return summary
    return _of_study(read_results(results, score=score, whole=True), selectors)


def _of_study(results: xr.Dataset, selectors: Any) -> Summary:
    kind, counts = str(kind_of(results)), cell_counts(results)
    add = _KINDS[kind]
    if selectors is not None:
        if kind != "selection":
            raise MetadaskError(f"Selectors do not apply to a {kind} study.")
        add = partial(add, selectors=named_selectors(selectors, labels_of(results, "procedure")))
    summary, ready = Summary(_title(kind, results)), results.drop_sel(unstarted(results))
    if ready["status"].size:
        with optional(summary, "Scores"):
            add(summary, ready)
    summary.findings = (summary.findings or ["There is no finding yet."]) + _caveats(counts)
    summary.findings += unsuccessful_runs(results)
    return summary


def _caveats(counts: pd.DataFrame) -> list[str]:
    """What a reader must know before trusting a finding."""
    total, pending = counts.to_numpy().sum(), counts["pending"].sum()
    faults = counts[[each.name.lower() for each in FAULTS]].to_numpy().sum()
    sentences = {
        f"The study is unfinished: {pending:,} of {total:,} cells are pending.": pending,
        f"{faults:,} of {total:,} cells failed, timed out or crashed.": faults,
    }
    return [sentence for sentence, count in sentences.items() if count]


def unsuccessful_runs(results: xr.Dataset) -> list[str]:
    """A sentence on those of an ASlib scenario, if there are any."""
    marks = results["run_status"].to_series() if "run_status" in results else pd.Series()
    counts = marks[~marks.isin(["ok", ""])].value_counts()
    if counts.empty:
        return []
    par = results.attrs["definition"].get("par")
    return [
        f"{counts.sum():,} of {(marks != '').sum():,} runs were not ok "
        f"({listed(f'{n:,} {mark}' for mark, n in counts.items())}). "
        + (f"Each counts as {par:g} cutoffs." if par else "Their recorded values count.")
    ]


def _title(kind: str, results: xr.Dataset) -> str:
    tables = [name for name in results.attrs["series"] if name]
    origin = f" from {len(tables):,} table{'s' * (len(tables) > 1)}" if tables else ""
    sizes = listed(size_names(results["n_train"].values, results.attrs["definition"]))
    datasets = f"{results.sizes['dataset']:,} datasets{origin}"
    if kind == "points":
        return f"A point study of {datasets}"
    if imported := results.attrs["definition"].get("imported"):
        where = f", n_train = {sizes}" if results["n_train"].any() else ""
        return f"Results on {results.sizes['dataset']:,} datasets, from {imported}{where}"
    return f"A {kind} study of {datasets}, n_train = {sizes}"

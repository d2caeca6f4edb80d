"""Scores and errors against the sample size, and the spread of regret that its mean hides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from metadask.analysis.results import (
    chosen_size,
    failure_counts,
    has_estimates,
    read_results,
    with_dims,
)
from metadask.analysis.score import score_of
from metadask.analysis.selection.evaluation import applicable
from metadask.analysis.selection.evidence import NO_ESTIMATES
from metadask.analysis.selection.summaries import mean_scores, regret_tails, sampled_detail
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import (
    GREY,
    axes_or_new,
    failure_note,
    legend,
    literal,
    marked,
    name_rows,
    style,
)
from metadask.report.text import size_label, units_of

_COMPARED = ("cv", "single_best", "lda")
_MARK_EVERY = 50  # In steps: matplotlib cannot space marks by length along an empty curve.


def selection_error(scores: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """How often each selector picks wrongly, against the sample size, with 95% bands.

    Parameters
    ----------
    scores : what `evaluate` returned
        With one size, each selector gets a row and an error bar.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.selection_error(md.evaluate(results, ["cv", "single_best"]))
    """
    return _scores(scores, "selection_error", "Share of wrong picks", ax)


def regret(scores: xr.Dataset, *, ax: Axes | None = None) -> Axes:
    """What each selector's picks cost, against the sample size, with 95% bands.

    Parameters
    ----------
    scores : what `evaluate` returned
        With one size, each selector gets a row and an error bar.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.regret(md.evaluate(results, ["cv", "single_best"]))
    """
    return _scores(scores, "regret", "Mean regret in {units}", ax)


def learning_curves(
    results: Any,
    classifiers: Sequence[str] | None = None,
    *,
    cv: bool = False,
    score: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each classifier's mean true error against the sample size, with 95% bands over families.

    Parameters
    ----------
    results : the results of a `Study`, or the path of its store
    classifiers : names, optional
    cv : bool
        Also draw the mean CV errors, dashed.
    score : a stored scorer, optional
        Instead of the error.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> md.plots.learning_curves(results, cv=True).figure.savefig("curves.pdf")
    """
    results = read_results(results, "selection", classifiers=classifiers, score=score)
    if cv and not has_estimates(results):
        raise MetadaskError(NO_ESTIMATES.format("cv=True"))
    table, failures = mean_scores(results), failure_counts(results)
    ax, handles = axes_or_new(ax), {}
    for position, (name, rows) in enumerate(table.groupby("classifier", sort=False)):
        sizes, values = rows.index.get_level_values("n_train"), rows.filter(like="true")
        handles[_band(ax, sizes, values.to_numpy().T, position)] = marked(name, failures)
        if cv:
            ax.plot(sizes, rows["CV"], "--", color=style(position)["color"], linewidth=1)
    if cv:
        handles[ax.plot([], [], "--", color=GREY, linewidth=1)[0]] = "CV estimate"
    _size_axis(ax, table.index.unique("n_train"))
    ax.set_xlabel(ax.get_xlabel() + failure_note(failures))
    ax.set_ylabel(f"Mean true {literal(score_of(results).label)}")
    legend(ax, handles)
    return ax


def _scores(scores: xr.Dataset, name: str, label: str, ax: Axes | None) -> Axes:
    if not isinstance(scores, xr.Dataset) or f"{name}_low" not in scores:
        raise MetadaskError("This plot takes the scores that metadask.evaluate returns.")
    scores, label = (
        with_dims(scores, "selector", "n_train"),
        label.format(units=literal(units_of(scores))),
    )
    scores = scores.isel(n_train=scores["n_datasets"].values.ravel() > 0)
    ends = scores[[name, f"{name}_low", f"{name}_high"]].to_dataarray("end")
    values = ends.transpose("selector", "end", "n_train").values
    names, sizes = scores["selector"].values.tolist(), scores["n_train"].values
    if len(sizes) == 1:
        ax = _rows(names, values[..., 0], ax)
        ax.set_xlabel(f"{label} at n_train = {size_label(scores.isel(n_train=0))}")
        return ax
    ax = axes_or_new(ax)
    legend(ax, {_band(ax, sizes, values[at], at): literal(each) for at, each in enumerate(names)})
    _size_axis(ax, sizes)
    ax.set_ylabel(label)
    ax.set_ylim(bottom=min(0, ax.get_ylim()[0]))
    return ax


def _rows(names: list[str], values: np.ndarray, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax, height=1 + 0.3 * len(names))
    for row, (value, low, high) in enumerate(values):
        ax.hlines(row, low, high, color=style(row)["color"])
        ax.plot(value, row, clip_on=False, **style(row))
    name_rows(ax, names)
    ax.set_xlim(left=0)
    ax.grid(axis="x", alpha=0.3)
    return ax


def _band(ax: Axes, sizes: Any, values: np.ndarray, position: int) -> Any:
    """`values` holds the curve, and the low and the high edge of its band."""
    colour = style(position)["color"]
    if len(sizes) == 1:
        ax.vlines(sizes, *values[1:], color=colour)
    ax.fill_between(sizes, values[1], values[2], color=colour, alpha=0.12, linewidth=0)
    return ax.plot(sizes, values[0], markersize=5, **style(position))[0]


def _size_axis(ax: Axes, sizes: Any) -> None:
    """A tick at each size that leaves room for its label."""
    if not sizes[0]:  # Whole tables, of any size.
        ax.set_xticks([0], ["all"])
        ax.set_xlabel("Training rows")
        return
    ticks = [sizes[0]]
    for size in sizes[1:]:
        if np.log(size / ticks[-1]) > np.log(sizes[-1] / sizes[0]) / 11:
            ticks.append(size)
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlabel("Training rows")
    ax.grid(axis="y", alpha=0.3)


def regret_distribution(
    results: Any,
    selectors: Any = _COMPARED,
    *,
    classifiers: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    score: str | None = None,
    n_train: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """For each selector, the share of datasets on which its pick costs more than a given regret.

    Selectors are scored on families that they were not trained on, as by `evaluate`.

    Parameters
    ----------
    results, selectors, classifiers, features, score
        As for `evaluate`. Or the first is what ``evaluate(detail=True)`` returned, to draw that.
    n_train : int, optional
        By default the smallest size.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.regret_distribution(results, ["cv", "single_best"])
    """
    if not isinstance(results, xr.Dataset) or "picked" not in results:
        results = read_results(results, "selection", classifiers=classifiers, score=score)
        selectors = applicable(results, selectors) if selectors is _COMPARED else selectors
        results = sampled_detail(results, selectors, features, n_train)
    scores = with_dims(results, "selector", "n_train")
    tails, means, n_datasets = regret_tails(scores.sel(n_train=chosen_size(scores, n_train)))
    ax, handles = axes_or_new(ax), {}
    for position, (name, mean) in enumerate(means.items()):
        shares = tails[name].where(tails[name] > 0)
        [line] = ax.plot(shares, markevery=_MARK_EVERY, markersize=5, **style(position))
        handles[line] = f"{literal(name)} (mean {mean:.4f})"
    ax.set(xlim=(0, 1.05 * tails.index[-1]), ylim=(0.5 / n_datasets, 1), yscale="log")
    ax.set(xlabel=f"Regret in {literal(units_of(scores))}", ylabel="Datasets with more regret")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.tick_params(axis="y", which="minor", labelleft=False)
    ax.grid(axis="y", alpha=0.3)
    legend(ax, handles)
    return ax

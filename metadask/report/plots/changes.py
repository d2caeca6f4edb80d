"""What bagging does to the error, and what a transform does to complexity."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.report.plots.canvas import GREY, axes_or_new, legend, literal, name_rows, style

_ARROWS = {"rises": " →", "falls": " ←"}


def combiner_change(
    comparison: pd.DataFrame, *, n_train: int | None = None, ax: Axes | None = None
) -> Axes:
    """Each ensemble's error or score minus its base classifier's, with 95% intervals over families.

    Parameters
    ----------
    comparison : what `compare_combiners` returned
    n_train : int, optional
        By default the smallest size.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.combiner_change(md.compare_combiners("bagging.zarr"))
    """
    table = _part(comparison, "compare_combiners", ["classifier", "combiner"], n_train=n_train)
    ax, series = _grouped_rows(table, "combiner", "classifier", ax)
    handles = {}
    for position, (name, rows) in enumerate(series.items()):
        ax.hlines(rows["y"], rows["change_low"], rows["change_high"], style(position)["color"])
        [marks] = ax.plot(rows["change"], rows["y"], linestyle="", markersize=5, **style(position))
        handles[marks] = literal(name)
    ax.axvline(0, color="k", linewidth=0.8)
    units = literal(comparison.attrs.get("units", "score"))
    change = f"{units}; above" if "score" in table else "error; below"
    ax.set_xlabel(f"Change in {change} 0, bagging helps")
    legend(ax, handles, "Base classifier")
    return ax


def complexity_change(
    comparison: pd.DataFrame,
    transform: str | None = None,
    *,
    layers: int | None = None,
    n_train: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each measure's median before and after a transform, for each kind of rows.

    Parameters
    ----------
    comparison : what `compare_complexity` returned
    transform, layers, n_train : optional
        By default the first of each.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.complexity_change(md.compare_complexity("transform.zarr"))
    """
    chosen = {"n_train": n_train, "transform": transform, "layers": layers}
    table = _part(comparison, "compare_complexity", ["rows", "measure"], **chosen)
    table["measure"] = table["measure"] + table["if_simpler"].map(_ARROWS).fillna("")
    ax, series = _grouped_rows(table, "measure", "rows", ax)
    handles = {ax.plot([], [], "|", color=GREY)[0]: "before"}
    for position, (name, rows) in enumerate(series.items()):
        before, after, y = rows["median_before"], rows["median_after"], rows["y"]
        ax.hlines(y, before, after, style(position)["color"], linewidth=1)
        ax.plot(before, y, "|", color=GREY)
        [marks] = ax.plot(after, y, linestyle="", markersize=4, **style(position))
        handles[marks] = f"after, on {name.replace('_', '-')} rows"
    _mostly_linear(ax, table[["median_before", "median_after"]].to_numpy())
    ax.set_xlabel("Median over datasets; arrows point to simpler")
    legend(ax, handles)
    return ax


def _part(comparison: Any, maker: str, kept: list[str], **levels: Any) -> pd.DataFrame:
    """The rows at one value of each level, as a flat table."""
    if not isinstance(comparison, pd.DataFrame) or not set(kept) <= set(comparison.index.names):
        raise MetadaskError(f"This plot takes the table that metadask.{maker} returns.")
    table = comparison.reset_index()
    for level, value in levels.items():
        if level in table:
            present = table[level].unique().tolist()
            if value is not None and value not in present:
                raise unknown_name(level, value, present)
            table = table[table[level].isin(present[:1] if value is None else [value])]
    return table


def _grouped_rows(
    table: pd.DataFrame, row: str, series: str, ax: Axes | None
) -> tuple[Axes, dict[Any, pd.DataFrame]]:
    """A striped row for each value of `row`, and each series with its own heights `y` in them."""
    (rows, names), (places, members) = pd.factorize(table[row]), pd.factorize(table[series])
    ax = axes_or_new(ax, height=1.6 + len(names) * (0.14 + 0.08 * len(members)))
    name_rows(ax, list(names))
    for stripe in range(0, len(names), 2):
        ax.axhspan(stripe - 0.5, stripe + 0.5, color="0.95", zorder=0, linewidth=0)
    placed = table.assign(y=rows + 0.8 * ((places + 0.5) / len(members) - 0.5))
    return ax, dict(iter(placed.groupby(series, sort=False)))


def _mostly_linear(ax: Axes, values: np.ndarray) -> None:
    """Most measures lie between 0 and 1. The few without a bound must not squeeze them."""
    decades = int(np.ceil(np.log10(values[np.isfinite(values)].max(initial=1))))
    if decades:
        ax.set_xscale("symlog", linthresh=1, linscale=1.5 * decades)
        ticks = [0, 0.25, 0.5, 0.75, 1, *10.0 ** np.arange(decades, 0, -1 - decades // 4)]
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.set_xlim(left=values[np.isfinite(values)].min(initial=0) - 0.04)

"""What validation procedures lose, against what they cost."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from metadask.analysis.results import chosen_size, read_results, with_dims
from metadask.analysis.selection.procedures import compare_procedures
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import axes_or_new, legend, literal, style
from metadask.report.text import size_label, units_of


def regret_against_cost(
    found: Any, *, score: str | None = None, n_train: int | None = None, ax: Axes | None = None
) -> Axes:
    """Each procedure's mean regret, with its 95% interval, against the seconds that it takes.

    Parameters
    ----------
    found : what `compare_procedures` returned, or the results or store of a study with timing
    score : a stored scorer, optional
        For results: instead of the error.
    n_train : int, optional
        By default the smallest size.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.regret_against_cost(md.compare_procedures(results, resamples=20))
    """
    if not isinstance(found, xr.Dataset) or not {"optimism", "seconds"} & {*found}:
        results = read_results(found, "selection", score=score)
        found = compare_procedures(
            results.sel(n_train=[chosen_size(results, n_train)]), resamples=1
        )
    elif score not in (None, found.attrs.get("score")):
        raise MetadaskError(f"This is not by {score}. Give score= to `compare_procedures`.")
    if "seconds" not in found:
        raise MetadaskError("These results hold no times. Run the study with timing=True.")
    found = with_dims(found, "procedure", "n_train")
    found = found.sel(n_train=chosen_size(found, n_train))
    ax, handles = axes_or_new(ax), {}
    for position, (name, row) in enumerate(found.to_dataframe().iterrows()):
        ax.vlines(row["seconds"], row["regret_low"], row["regret_high"], style(position)["color"])
        [mark] = ax.plot(row["seconds"], row["regret"], linestyle="", **style(position))
        handles[mark] = literal(name)
    ax.set(xscale="log", xlabel=f"Seconds for each dataset, at n_train = {size_label(found)}")
    low, high = ax.get_xlim()
    ax.set_xlim(low / 2, high * 2)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_ylabel(f"Mean regret in {literal(units_of(found))}")
    ax.set_ylim(bottom=0)
    ax.grid(axis="y", alpha=0.3)
    legend(ax, handles)
    return ax

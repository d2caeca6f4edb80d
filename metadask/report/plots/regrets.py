"""How regret is spread over datasets, which its mean hides."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from metadask.analysis.selection.summaries import regret_tails
from metadask.report.plots.canvas import axes_or_new, legend, literal, style

_MARK_EVERY = 50  # In steps: matplotlib cannot space marks by length along an empty curve.


def regret_distribution(
    results: Any,
    selectors: Any = ("cv", "single_best", "lda"),
    *,
    classifiers: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    n_train: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """For each selector, the share of datasets on which its pick costs more than a given regret.

    Selectors are scored on families that they were not trained on, as by `evaluate`.

    Parameters
    ----------
    results, selectors, classifiers, features
        As for `evaluate`.
    n_train : int, optional
        By default the smallest size.
    ax : matplotlib axes, optional
    """
    tails, means, n_datasets = regret_tails(results, selectors, classifiers, features, n_train)
    ax, handles = axes_or_new(ax), {}
    for position, (name, mean) in enumerate(means.items()):
        shares = tails[name].where(tails[name] > 0)
        [line] = ax.plot(shares, markevery=_MARK_EVERY, markersize=5, **style(position))
        handles[line] = f"{literal(name)} (mean {mean:.4f})"
    ax.set(xlim=(0, 1.05 * tails.index[-1]), ylim=(0.5 / n_datasets, 1), yscale="log")
    ax.set(xlabel="Regret", ylabel="Datasets with more regret")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.tick_params(axis="y", which="minor", labelleft=False)
    ax.grid(axis="y", alpha=0.3)
    legend(ax, handles)
    return ax

"""Mean ranks of classifiers, and Demšar's (2006) critical-difference diagram."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from metadask.analysis.selection.evidence import CV_ERROR
from metadask.analysis.selection.meta_dataset import meta_dataset_of
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import COLOURS, GREY, axes_or_new, literal
from metadask.report.text import p_clause

_LEVEL = 0.05


class MeanRanks(NamedTuple):
    """Mean ranks from the best, Friedman's p and Nemenyi's critical difference."""

    ranks: pd.Series
    n_families: int
    p: float
    critical: float

    def cliques(self) -> list[tuple[float, float]]:
        """The ends of the longest runs of classifiers that are not told apart."""
        ranks = self.ranks.to_numpy()
        reach = self.critical if self.p < _LEVEL else np.inf
        lasts = np.searchsorted(ranks, ranks + reach) - 1
        longest = (lasts > np.arange(len(ranks))) & (np.diff(lasts, prepend=0) > 0)
        return list(zip(ranks[longest], ranks[lasts[longest]], strict=True))


def rank(errors: pd.DataFrame) -> MeanRanks:
    """From a row of errors for each family."""
    n, k = errors.shape
    if n < 2 or k < 2:
        raise MetadaskError("Ranking takes two or more classifiers on two or more families.")
    # Rounded, so that equal means added in another order still tie.
    centred = errors.round(12).rank(axis=1) - (k + 1) / 2
    spread = (centred**2).to_numpy().sum()
    friedman = (k - 1) * (centred.sum() ** 2).sum() / spread if spread else 0
    critical = stats.studentized_range.ppf(1 - _LEVEL, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n))
    ranks = (centred.mean() + (k + 1) / 2).sort_values(kind="stable")
    return MeanRanks(ranks, n, stats.chi2.sf(friedman, k - 1), critical)


def critical_difference(
    results: Any,
    classifiers: Sequence[str] | None = None,
    *,
    n_train: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Mean ranks by true error. A bar joins classifiers that Nemenyi's test does not tell apart.

    Datasets of one family are not independent, so each family counts once, by its mean errors.

    Parameters
    ----------
    results : the results of a `Study`, or the path of its store
    classifiers : names, optional
    n_train : int, optional
        By default the smallest size.
    ax : matplotlib axes, optional
    """
    sample = meta_dataset_of(results, classifiers=classifiers, features=[CV_ERROR], n_train=n_train)
    errors = pd.DataFrame(sample.truth, columns=list(sample.evidence.classifiers))
    ranking = rank(errors.groupby(sample.families).mean())
    k, cliques = len(ranking.ranks), ranking.cliques()
    first_row = 1 + 0.5 * len(cliques)
    depth = first_row + (k + 1) // 2
    ax = axes_or_new(ax, height=1.1 + 0.25 * depth)
    for number, ends in enumerate(cliques, 1):
        ax.plot(ends, [0.5 * number] * 2, color=COLOURS[0], linewidth=4, zorder=3, clip_on=False)
    for place, (name, value) in enumerate(ranking.ranks.items()):
        row = first_row + min(place, k - 1 - place)
        _point_at(ax, value, row, 1 if place < k / 2 else k, f"{literal(name)} ({value:.2f})")
    _frame(ax, ranking, depth)
    return ax


def _point_at(ax: Axes, value: float, row: float, edge: int, label: str) -> None:
    ax.plot([value, value, edge], [0, row, row], color=GREY, linewidth=1, clip_on=False)
    offset, side = (-4, "right") if edge == 1 else (4, "left")
    ax.annotate(label, (edge, row), (offset, 0), textcoords="offset points", ha=side, va="center")


def _frame(ax: Axes, ranking: MeanRanks, depth: float) -> None:
    k = len(ranking.ranks)
    ax.set(xlim=(1, k), ylim=(depth, 0), xticks=range(1, k + 1, 1 + k // 11), yticks=[])
    ax.xaxis.tick_top()
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.set_xlabel(
        f"Mean rank over {ranking.n_families:,} families; 1 is best\n"
        f"Friedman's {p_clause(ranking.p)}; critical difference {ranking.critical:.2f}",
        fontsize="small",
    )

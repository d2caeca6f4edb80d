"""Mean ranks of classifiers, in Demšar's (2006) critical-difference diagram."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from metadask.analysis.ranking import ClassifierRanking
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import COLOURS, GREY, axes_or_new, failure_note, literal, marked
from metadask.report.text import p_clause


def critical_difference(
    results: Any,
    classifiers: Sequence[str] | None = None,
    *,
    score: str | None = None,
    n_train: int | None = None,
    test: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Mean ranks by true score. A bar joins classifiers that the test does not tell apart.

    Datasets of one family are not independent, so each family counts once, by its mean scores.
    A dagger marks a classifier that failed on some, where it counts as the majority-class rule.

    The tests are at 5%, and one bar joins all if Friedman's test finds no difference.

    Parameters
    ----------
    results : what `compare_classifiers` returned, or the results or store of a `Study`
    classifiers : names, optional
    score : a stored scorer, optional
        Instead of the error.
    n_train : int, optional
        By default the smallest size.
    test : "wilcoxon" or "nemenyi"
        By default Wilcoxon's with Holm's correction for a comparison, so that the plot agrees with
        its `pairs`, and Nemenyi's for results.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.critical_difference(md.compare_classifiers(results))
    """
    if not isinstance(ranking := results, ClassifierRanking):
        ranking = ClassifierRanking.of(
            results, classifiers=classifiers, score=score, n_train=n_train
        )
        test = test or "nemenyi"
    elif (
        classifiers
        or score not in (None, ranking.score.name)
        or n_train not in (None, ranking.n_train)
    ):
        raise MetadaskError("Give classifiers=, score= and n_train= to `compare_classifiers`.")
    k, failures = len(ranking.ranks), ranking.failures
    cliques = [ranking.ranks[list(ends)].tolist() for ends in ranking.cliques(test or "wilcoxon")]
    first_row = 1 + 0.5 * len(cliques)
    depth = first_row + (k + 1) // 2
    ax = axes_or_new(ax, height=1.1 + 0.25 * depth)
    for number, ends in enumerate(cliques, 1):
        ax.plot(ends, [0.5 * number] * 2, color=COLOURS[0], linewidth=4, zorder=3, clip_on=False)
    for place, (name, value) in enumerate(ranking.ranks.items()):
        row = first_row + min(place, k - 1 - place)
        label = f"{marked(name, failures)} ({value:.2f})"
        _point_at(ax, value, row, 1 if place < k / 2 else k, label)
    _frame(ax, k, depth)
    bars = "bars by Wilcoxon's test with Holm's correction"
    if test == "nemenyi":
        bars = f"critical difference {ranking.critical_difference:.2f}"
    ax.set_xlabel(
        f"Mean rank by {literal(ranking.score.label)} "
        f"over {len(ranking.families):,} families; 1 is best\n"
        f"Friedman's {p_clause(ranking.friedman['p'])}; {bars}"
        f"{failure_note(failures)}",
        fontsize="small",
    )
    return ax


def _point_at(ax: Axes, value: float, row: float, edge: int, label: str) -> None:
    ax.plot([value, value, edge], [0, row, row], color=GREY, linewidth=1, clip_on=False)
    offset, side = (-4, "right") if edge == 1 else (4, "left")
    ax.annotate(label, (edge, row), (offset, 0), textcoords="offset points", ha=side, va="center")


def _frame(ax: Axes, k: int, depth: float) -> None:
    ax.set(xlim=(1, k), ylim=(depth, 0), xticks=range(1, k + 1, 1 + k // 11), yticks=[])
    ax.xaxis.tick_top()
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)

"""How far the chances that single predictions are right can be trusted."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from metadask.analysis.points.curves import confidence_curves
from metadask.report.plots.canvas import axes_or_new, legend, literal, style

_DEFAULT = ("best", "confidence")


def calibration(
    scores: Any,
    meta_classifiers: Sequence[str] = _DEFAULT,
    *,
    classifier: str | None = None,
    mode: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """How often predictions are right, against the chance that they were given.

    A mark's area grows with its share of the points.

    Parameters
    ----------
    scores : what `evaluate_points` returned, or ``{name: (right, chances)}``
        The latter has, for each point, whether its prediction is right and the chance of that.
    meta_classifiers : names
    classifier : name, optional
        One base classifier. By default all count alike.
    mode : "without_label" or "with_label", optional
        By default the former, if it was evaluated.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.calibration({"mine": ([True, False, True, True], [0.9, 0.4, 0.7, 0.6])})
    """
    curves = confidence_curves(scores, meta_classifiers, classifier, mode)
    ax, handles = axes_or_new(ax, height=5.4), {}
    for position, (name, each) in enumerate(curves.items()):
        share, x, y = each.share, each.chance, each.correct
        [line] = ax.plot(x, y, markersize=3, linewidth=1, **style(position))
        ax.scatter(x, y, s=12 + 300 * share, clip_on=False, linewidths=0, **style(position))
        handles[line] = literal(name)
    handles[ax.plot([0, 1], [0, 1], "k:")[0]] = "calibrated"
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    ax.set(xlabel="Predicted chance of being right", ylabel="Share that is right")
    legend(ax, handles)
    return ax


def risk_coverage(
    scores: Any,
    meta_classifiers: Sequence[str] = _DEFAULT,
    *,
    classifier: str | None = None,
    mode: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The error rate that is left if only the most trusted predictions are kept.

    The parameters are those of `calibration`.

    Examples
    --------
    >>> ax = md.plots.risk_coverage({"mine": ([True, False, True, True], [0.9, 0.4, 0.7, 0.6])})
    """
    curves = confidence_curves(scores, meta_classifiers, classifier, mode)
    ax, handles = axes_or_new(ax), {}
    for position, (name, each) in enumerate(curves.items()):
        [line] = ax.plot(each.coverage, each.risk, markersize=4, **style(position))
        handles[line] = literal(name)
    ax.set(xlim=(0, 1.02), ylim=(0, None))
    ax.set(xlabel="Coverage: predictions kept, most trusted first", ylabel="Risk: their error rate")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", alpha=0.3)
    legend(ax, handles)
    return ax

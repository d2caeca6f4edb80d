"""How far the chances that single predictions are right can be trusted."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from metadask.analysis.selection.reading import labels_of
from metadask.common.checks import one_of
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import axes_or_new, legend, literal, style
from metadask.stats.confidence_scores import COVERAGES, binned, risks

_DEFAULT = ("best", "confidence")


class _Curves(NamedTuple):
    """As `binned` and `risks` give them."""

    bins: np.ndarray
    risks: np.ndarray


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
    """
    curves = _curves(scores, meta_classifiers, classifier, mode)
    ax, handles = axes_or_new(ax, height=5.4), {}
    for position, (name, each) in enumerate(curves.items()):
        share, chances, hits = each.bins[:, each.bins[0] > 0]
        x, y = chances / share, hits / share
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
    """
    curves = _curves(scores, meta_classifiers, classifier, mode)
    ax, handles = axes_or_new(ax), {}
    for position, (name, each) in enumerate(curves.items()):
        [line] = ax.plot(COVERAGES, each.risks, markersize=4, **style(position))
        handles[line] = literal(name)
    ax.set(xlim=(0, 1.02), ylim=(0, None))
    ax.set(xlabel="Coverage: predictions kept, most trusted first", ylabel="Risk: their error rate")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", alpha=0.3)
    legend(ax, handles)
    return ax


def _curves(
    scores: Any, names: Sequence[str], classifier: str | None, mode: str | None
) -> dict[str, _Curves]:
    if isinstance(scores, xr.Dataset) and "bin_share" in scores:
        return _evaluated(scores, [names] if isinstance(names, str) else names, classifier, mode)
    if isinstance(scores, xr.Dataset) or not isinstance(scores, Mapping) or not scores:
        raise MetadaskError(
            "This plot takes what metadask.evaluate_points returns, or {name: (right, chances)}."
        )
    pairs = {name: _checked(name, pair) for name, pair in scores.items()}
    return {name: _Curves(binned(*pair), risks(*pair)) for name, pair in pairs.items()}


def _evaluated(
    scores: xr.Dataset, names: Sequence[str], classifier: str | None, mode: str | None
) -> dict[str, _Curves]:
    dims = ("mode", "meta_classifier", "classifier")
    scores = scores.expand_dims([dim for dim in dims if dim not in scores.dims])
    modes, known, bases = (labels_of(scores, dim) for dim in dims)
    chosen = bases if classifier is None else [one_of("classifier", classifier, bases)]
    mode = mode or ("without_label" if "without_label" in modes else modes[0])
    scores = scores.sel(mode=one_of("mode", mode, modes), classifier=chosen)
    curves = {}
    for name in names:
        one = scores.sel(meta_classifier=one_of("meta-classifier", name, known))
        share = one["bin_share"]
        parts = [share, share * one["bin_chance"], share * one["bin_correct"]]
        bins = np.array([part.fillna(0).mean("classifier") for part in parts])
        # A classifier's own confidence does not exist in the mode with labels.
        if bins.any():
            curves[name] = _Curves(bins, one["risk"].mean("classifier").values)
    if not curves:
        raise MetadaskError("These meta-classifiers give no chances in this mode.")
    return curves


def _checked(name: str, pair: Any) -> tuple[np.ndarray, np.ndarray]:
    try:
        right, chances = values = np.asarray(pair, dtype=float)
        valid = values.ndim == 2 and right.size and np.isin(right, (0, 1)).all()
    except (TypeError, ValueError):
        valid = False
    if not valid or not ((chances >= 0) & (chances <= 1)).all():
        raise MetadaskError(
            f"{name!r} needs two arrays of one length: booleans, and chances from 0 to 1."
        )
    return right.astype(bool), chances

"""The meta-space of two classifiers, as in figures 2 and 3 of Krijthe (2012)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from metadask.analysis.results import has_estimates, labels_of, read_results
from metadask.analysis.score import Score, score_of
from metadask.analysis.selection.evidence import CV_ERROR, NO_ESTIMATES
from metadask.analysis.selection.reading import meta_dataset_of, why_undefined
from metadask.analysis.selection.summaries import picks_at
from metadask.analysis.selectors.base import MetaDataset, Selector
from metadask.analysis.selectors.registry import named_selectors
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import axes_or_new, dots, legend, literal

_MOST_POINTS = 1_500
_GRID = 400


def meta_space(
    results: Any,
    classifiers: Sequence[str] | None = None,
    *,
    selector: Any = "linear_svm",
    score: str | None = None,
    n_train: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Datasets by two CV errors, with the CV diagonal and the boundary that a selector learns.

    Parameters
    ----------
    results : the results of a `Study`, or the path of its store
    classifiers : two names, optional
        By default the first two.
    selector : a name, a selector or a scikit-learn classifier
        It is trained on the two CV errors alone. With None, no boundary is learned.
    score : a stored scorer, optional
        Instead of the error.
    n_train : int, optional
        By default the smallest size.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.meta_space(results, selector="lda", n_train=50)
    """
    results = read_results(results, "selection", classifiers=classifiers, score=score)
    if not has_estimates(results):
        raise MetadaskError(NO_ESTIMATES.format("the meta-space"))
    pair = labels_of(results, "classifier")[: 2 if classifiers is None else None]
    if len(pair) != 2:
        raise MetadaskError("The meta-space is drawn for two classifiers.")
    rules = {} if selector is None else named_selectors([selector])
    sample = meta_dataset_of(results, classifiers=pair, features=[CV_ERROR], n_train=n_train)
    if not len(sample.truth):
        raise MetadaskError(why_undefined(results, results.sizes["dataset"]))
    ax, shown = axes_or_new(ax, height=5.6), score_of(results)
    cv, winners = shown.signed(sample.evidence.cv[:_MOST_POINTS]), sample.winners()[:_MOST_POINTS]
    ends = _ends(cv, shown)
    handles = {
        dots(ax, cv[winners == code], code): f"{literal(each)} is truly best"
        for code, each in enumerate(pair)
    }
    handles[ax.plot(ends, ends, "k:")[0]] = "CV's boundary"
    for name, rule in rules.items():
        if _draw_boundary(ax, rule, sample, ends, shown):
            handles[ax.plot([], [], "k")[0]] = f"learned boundary ({literal(name)})"
    limits = ends[0] - (ends[1] - ends[0]) / 60, ends[1]
    x, y = (f"CV {literal(shown.label)} of {literal(each)}" for each in pair)
    ax.set(xlim=limits, ylim=limits, aspect="equal", xlabel=x, ylabel=y)
    legend(ax, handles)
    return ax


def _ends(cv: np.ndarray, score: Score) -> tuple[float, float]:
    """Of both axes. An error's start at zero."""
    low = 0 if score.scorer is None else cv.min()
    return low, low + max(1.03 * (cv.max() - low), 0.05)


def _draw_boundary(
    ax: Axes, rule: Selector, sample: MetaDataset, ends: tuple[float, float], score: Score
) -> bool:
    """There is none if the selector picks one classifier everywhere."""
    grid = np.stack(np.meshgrid(*[np.linspace(*ends, _GRID)] * 2), axis=-1)
    picks = picks_at(score.signed(grid.reshape(-1, 2)), rule, sample)
    if picks.min() == picks.max():
        return False
    ax.contour(grid[..., 0], grid[..., 1], picks.reshape(_GRID, _GRID), [0.5], colors="k")
    return True

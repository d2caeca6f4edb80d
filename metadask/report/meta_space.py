"""The meta-space of two classifiers, as in figures 2 and 3 of Krijthe (2012)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from metadask.common.errors import MetadaskError
from metadask.selection.evidence import CV_ERROR, Evidence
from metadask.selection.experience import experience_of
from metadask.selection.reading import labels_of, selection_results
from metadask.selection.selectors import named_selectors

_COLOURS = ("#0072B2", "#E69F00")
_MARKERS = ("o", "^")
_MOST_POINTS = 1_500
_GRID = 600


def meta_space(
    results: Any,
    classifiers: Sequence[str] | None = None,
    *,
    selector: Any = "linear_svm",
    n_train: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Datasets by two CV errors, with the CV diagonal and the boundary that a selector learns."""
    results = selection_results(results)
    pair = list(classifiers or labels_of(results, "classifier")[:2])
    if len(set(pair)) != 2:
        raise MetadaskError("The meta-space is drawn for two classifiers.")
    experience = experience_of(results, classifiers=pair, features=[CV_ERROR], n_train=n_train)
    ax = ax or plt.subplots(figsize=(5, 5), layout="constrained")[1]
    cv, winners = experience.evidence.cv, experience.winners()
    shown = np.arange(len(cv)) < _MOST_POINTS
    for code, name in enumerate(pair):
        style = {"color": _COLOURS[code], "marker": _MARKERS[code], "linewidths": 0}
        ax.scatter(
            *cv[shown & (winners == code)].T, s=14, alpha=0.6, label=f"{name} is best", **style
        )
    top = 1.03 * cv.max()
    ax.plot([0, top], [0, top], "k:", label="cross-validation")
    [(name, rule)] = named_selectors([selector]).items()
    grid = np.stack(np.meshgrid(*[np.linspace(0, top, _GRID)] * 2), axis=-1)
    points = grid.reshape(-1, 2)
    picks = (
        rule.fitted_copy(experience).losses(Evidence(pair, points, {CV_ERROR: points})).argmin(1)
    )
    ax.contour(grid[..., 0], grid[..., 1], picks.reshape(_GRID, _GRID), [0.5], colors="k")
    ax.add_line(Line2D([], [], color="k", label=f"learned ({name})"))
    ax.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    ax.set(xlabel=f"CV error of {pair[0]}", ylabel=f"CV error of {pair[1]}")
    ax.legend(loc="lower right")
    return ax

"""How regret is spread over datasets, which its mean hides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from metadask.analysis.selection.meta_dataset import meta_dataset_of
from metadask.analysis.selection.reading import chosen_classifiers, selection_results
from metadask.analysis.selectors import MetaDataset, Oracle, Selector, lowest, named_selectors
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import axes_or_new, legend, literal, style
from metadask.stats import family_folds

_FOLDS = 10
_STEPS = 400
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

    Selectors are judged on families that they were not trained on, as by `evaluate`.

    Parameters
    ----------
    results, selectors, classifiers, features
        As for `evaluate`.
    n_train : int, optional
        By default the smallest size.
    ax : matplotlib axes, optional
    """
    results, chosen = selection_results(results), named_selectors(selectors)
    ordered = sorted(chosen_classifiers(results, classifiers))
    sample = meta_dataset_of(results, classifiers=ordered, features=features, n_train=n_train)
    regrets = sample.truth - sample.truth.min(axis=1, keepdims=True)
    chances = {name: _chances(selector, sample) for name, selector in chosen.items()}
    worst = max(regrets[picked > 0].max() for picked in chances.values())
    steps = np.linspace(0, max(worst, 0.01), _STEPS)
    ax, handles = axes_or_new(ax), {}
    for position, (name, picked) in enumerate(chances.items()):
        weights = picked / len(picked)
        shares = [weights[regrets > step].sum() or np.nan for step in steps]
        [line] = ax.plot(steps, shares, markevery=_MARK_EVERY, markersize=5, **style(position))
        handles[line] = f"{literal(name)} (mean {(weights * regrets).sum():.4f})"
    ax.set(xlim=(0, 1.05 * steps[-1]), ylim=(0.5 / len(regrets), 1), yscale="log")
    ax.set(xlabel="Regret", ylabel="Datasets with more regret")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    ax.tick_params(axis="y", which="minor", labelleft=False)
    ax.grid(axis="y", alpha=0.3)
    legend(ax, handles)
    return ax


def _chances(selector: Selector, sample: MetaDataset) -> np.ndarray:
    """The chance of each pick, over (dataset, classifier). Tied picks share."""
    if isinstance(selector, Oracle):
        losses = sample.truth
    elif selector.learns:
        losses = _held_out_losses(selector, sample)
    else:
        losses = selector.losses(sample.evidence)
    picked = lowest(losses)
    return picked / picked.sum(axis=1, keepdims=True)


def _held_out_losses(selector: Selector, sample: MetaDataset) -> np.ndarray:
    folds = family_folds(sample.families, _FOLDS, sample.seed)
    if not folds.any():
        raise MetadaskError("A selector that learns needs datasets of two or more families.")
    losses = np.empty_like(sample.truth)
    for fold in np.unique(folds):
        fitted = selector.fitted_copy(sample.take(folds != fold))
        losses[folds == fold] = fitted.losses(sample.evidence.take(folds == fold))
    return losses

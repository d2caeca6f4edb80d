"""Scores of selectors, added up chunk by chunk so that any number of datasets fits in memory."""

import numpy as np
import xarray as xr

from metadask.analysis.selectors import lowest, shared
from metadask.stats import resampled_means, totals_by_family, with_ends

_ERROR, _REGRET, _SQUARED_REGRET = range(3)


class RegretTotals:
    """The last selector is plain cross-validation, which the others are compared with."""

    def __init__(self, n_selectors: int, n_classifiers: int, first_on_ties: bool) -> None:
        self.first_on_ties = first_on_ties
        self.sums, self.counts = totals_by_family(np.empty((0, 3 * n_selectors)), np.empty(0, int))
        self.worst = np.zeros(n_selectors)
        self.picked = np.zeros((n_selectors, n_classifiers))
        self.best = np.zeros(n_classifiers)
        self.true_loss = np.zeros(n_classifiers)

    def add(self, picks: list[np.ndarray], truth: np.ndarray, families: np.ndarray) -> None:
        """``picks[selector][dataset, classifier]`` marks the picks; several count as their mean."""
        regrets = truth - truth.min(axis=1, keepdims=True)
        best = lowest(truth, first_on_ties=self.first_on_ties)
        columns = []
        for position, picked in enumerate(picks):
            chances = shared(picked)
            columns += [(chances * values).sum(axis=1) for values in (~best, regrets, regrets**2)]
            self.worst[position] = regrets[picked].max(initial=self.worst[position])
            self.picked[position] += chances.sum(axis=0)
        sums, counts = totals_by_family(np.column_stack(columns), families)
        self.sums, self.counts = self.sums + sums, self.counts + counts
        self.best += shared(best).sum(axis=0)
        self.true_loss += truth.sum(axis=0)

    def scores(self, seed: int, baseline: int | None) -> xr.Dataset:
        n = self.counts.sum() or np.nan
        means = (self.sums.sum(axis=0) / n).reshape(-1, 3)
        resampled = resampled_means(self.sums, self.counts, seed).reshape(-1, *means.shape)
        by_selector: dict[str, np.ndarray] = {}
        for name, value in _statistics(means, baseline).items():
            by_selector |= with_ends(name, value, _statistics(resampled, baseline)[name])
        variance = means[:, _SQUARED_REGRET] - means[:, _REGRET] ** 2
        by_selector["regret_variance"] = np.maximum(variance, 0)
        by_selector["regret_max"] = self.worst + 0 * n
        scores = xr.Dataset({name: ("selector", item[:-1]) for name, item in by_selector.items()})
        return scores.assign(
            pick_share=(("selector", "classifier"), self.picked[:-1] / n),
            best_share=("classifier", self.best / n),
            mean_true_loss=("classifier", self.true_loss / n),
            n_datasets=self.counts.sum(),
        )


def _statistics(means: np.ndarray, baseline: int | None) -> dict[str, np.ndarray]:
    error, regret = means[..., _ERROR], means[..., _REGRET]
    cv_regret = np.where(regret[..., -1:] > 0, regret[..., -1:], np.nan)
    paired = {} if baseline is None else {"regret_vs_baseline": regret - regret[..., [baseline]]}
    return {
        "selection_error": error,
        "regret": regret,
        "selection_error_vs_cv": error - error[..., -1:],
        "regret_vs_cv": regret - regret[..., -1:],
        "regret_cut": 1 - regret / cv_regret,
        **paired,
    }

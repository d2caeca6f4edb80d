"""Selectors at one size: trained on some datasets, and scored on the others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from metadask.analysis.results import has_estimates
from metadask.analysis.selection.detail import DatasetPicks
from metadask.analysis.selection.reading import EvidenceReader, read_sample, why_undefined
from metadask.analysis.selectors.base import MetaDataset, Selector, lowest, shared
from metadask.analysis.selectors.baselines import LowestCV, Oracle, Random
from metadask.common.errors import MetadaskError
from metadask.stats import family_folds, held_out, resampled_means, totals_by_family, with_ends

FOLDS = 10
_ERROR, _REGRET, _SQUARED_REGRET = range(3)


@dataclass(frozen=True)
class EvaluationSettings:
    split: str
    n_folds: int
    max_train: int
    first_on_ties: bool
    seed: int
    baseline: int | None
    detail: bool


def score_selectors(
    reader: EvidenceReader,
    selectors: Sequence[Selector],
    datasets: np.ndarray,
    families: np.ndarray,
    settings: EvaluationSettings,
) -> xr.Dataset:
    """The scores on `datasets`, which are positions; `families` has a code for every position."""
    with_cv = has_estimates(reader.results)
    selectors = [*selectors, LowestCV() if with_cv else Random()]
    folds = _meta_folds(reader.results, datasets, families, settings)
    tested = np.flatnonzero(folds >= 0)
    trained: dict[int, Sequence[Selector]] = {0: selectors}
    n_meta_train = 0
    if len(datasets) and any(selector.learns for selector in selectors):
        sample, places = read_sample(reader, datasets, families, settings.max_train, settings.seed)
        sample, n_meta_train = replace(sample, first_on_ties=settings.first_on_ties), len(places)
        n_undefined = min(len(datasets), settings.max_train) - len(places)
        for fold, held in held_out(folds):
            if n_undefined and held[places].all():
                reason = why_undefined(reader.results, n_undefined, reader.procedures)
                raise MetadaskError(f"Too little is left for a selector to learn from: {reason}")
            trained[fold] = _trained(selectors, sample.take(~held[places]))
    else:
        folds[:] = 0
    n_classifiers = reader.results.sizes["classifier"]
    totals = RegretTotals(len(selectors), n_classifiers, settings.first_on_ties)
    detail = DatasetPicks(len(selectors) - 1, len(families) * settings.detail, n_classifiers)
    n_failed = np.zeros(n_classifiers, int)
    judged = np.zeros(len(families), bool)
    for run in reader.runs(tested):
        evidence, truth, failed = reader.read(run)
        read = MetaDataset(evidence, truth, families[run], settings.first_on_ties)
        n_failed += failed.sum(axis=0)
        judged[run] = usable = reader.defined(evidence, truth)
        for fold, fitted in trained.items():
            if (rows := usable & (folds[run] == fold)).any():
                part = read.take(rows)
                picks = _picks(fitted, part)
                totals.add(picks, part.truth, part.families)
                if settings.detail:
                    detail.add(run[rows], picks, part.truth)
    scores = totals.scores(settings.seed, settings.baseline)
    if not with_cv:
        scores = scores.drop_vars([name for name in scores if re.search("_vs_cv|_cut", str(name))])
    return scores.assign(detail.variables() if settings.detail else {}).assign(
        n_failed=("classifier", n_failed),
        n_undefined=len(tested) - scores["n_datasets"],
        n_families=len(np.unique(families[judged])),
        n_meta_train=n_meta_train,
    )


def default_folds(families: np.ndarray) -> np.ndarray:
    return family_folds(families, FOLDS, seed=0)


def _meta_folds(
    results: xr.Dataset, datasets: np.ndarray, families: np.ndarray, settings: EvaluationSettings
) -> np.ndarray:
    """A fold for every position, and -1 for those that are never tested."""
    units = datasets if settings.split == "plain" else families[datasets]
    folds = np.full(len(families), -1)
    if settings.split == "given":
        folds[datasets] = _given_folds(results)[datasets]
    elif settings.split == "half":
        folds[datasets] = -family_folds(units, 2, settings.seed)
    else:
        folds[datasets] = family_folds(units, settings.n_folds, settings.seed)
    return folds


def _given_folds(results: xr.Dataset) -> np.ndarray:
    if "meta_fold" not in results.coords or (results["meta_fold"] < 0).all():
        raise MetadaskError("The split 'given' needs folds, as from an ASlib scenario's cv.arff.")
    return results["meta_fold"].values


def _trained(selectors: Sequence[Selector], sample: MetaDataset) -> list[Selector]:
    if not len(sample.truth) and any(each.learns for each in selectors):
        raise MetadaskError(
            "A selector that learns needs datasets of two or more families, so that it is tested "
            "on tables that it has not seen. Add tables, choose the split 'plain', or ask only "
            "for cv, random and oracle."
        )
    return [each.fitted_copy(sample) if each.learns else each for each in selectors]


def _picks(selectors: Sequence[Selector], part: MetaDataset) -> list[np.ndarray]:
    def picks(selector: Selector) -> np.ndarray:
        if isinstance(selector, Oracle):
            return lowest(part.truth, first_on_ties=part.first_on_ties)
        first = part.first_on_ties and not isinstance(selector, Random)
        return lowest(selector.losses(part.evidence), first_on_ties=first)

    return [picks(selector) for selector in selectors]


class RegretTotals:
    """Scores added up chunk by chunk, so that any number of datasets fits in memory.

    The last selector is plain cross-validation, which the others are compared with.
    """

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

"""Selectors at one size: trained on some datasets, and scored on the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selection.meta_dataset import defined, read_sample
from metadask.analysis.selection.reading import EvidenceReader
from metadask.analysis.selection.totals import RegretTotals
from metadask.analysis.selectors import LowestCV, MetaDataset, Oracle, Random, Selector, lowest
from metadask.common.errors import MetadaskError
from metadask.stats import family_folds, held_out

FOLDS = 10


@dataclass(frozen=True)
class EvaluationSettings:
    split: str
    n_folds: int
    max_train: int
    first_on_ties: bool
    seed: int
    baseline: int | None


def score_selectors(
    reader: EvidenceReader,
    selectors: Sequence[Selector],
    datasets: np.ndarray,
    families: np.ndarray,
    settings: EvaluationSettings,
) -> xr.Dataset:
    """The scores on `datasets`, which are positions; `families` has a code for every position."""
    selectors = [*selectors, LowestCV()]
    folds = _meta_folds(datasets, families, settings)
    tested = np.flatnonzero(folds >= 0)
    trained: dict[int, Sequence[Selector]] = {0: selectors}
    n_meta_train = 0
    if len(datasets) and any(selector.learns for selector in selectors):
        sample, places = read_sample(reader, datasets, families, settings.max_train, settings.seed)
        sample, n_meta_train = replace(sample, first_on_ties=settings.first_on_ties), len(places)
        for fold, held in held_out(folds):
            trained[fold] = _trained(selectors, sample.take(~held[places]))
    else:
        folds[:] = 0
    totals = RegretTotals(
        len(selectors), reader.results.sizes["classifier"], settings.first_on_ties
    )
    n_failed = np.zeros(reader.results.sizes["classifier"], int)
    for run in reader.runs(tested):
        evidence, truth, failed = reader.read(run)
        n_failed += failed.sum(axis=0)
        usable = defined(evidence, truth)
        for fold, fitted in trained.items():
            rows = np.flatnonzero(usable & (folds[run] == fold))
            if len(rows):
                part = evidence.take(rows)
                picks = [_picks(each, part, truth[rows], settings.first_on_ties) for each in fitted]
                totals.add(picks, truth[rows], families[run[rows]])
    scores = totals.scores(settings.seed, settings.baseline)
    return scores.assign(
        n_failed=("classifier", n_failed),
        n_undefined=len(tested) - scores["n_datasets"],
        n_families=len(np.unique(families[tested])),
        n_meta_train=n_meta_train,
    )


def held_out_picks(selectors: Sequence[Selector], sample: MetaDataset) -> np.ndarray:
    """``picks[selector, dataset, classifier]``, made as by `evaluate` with its defaults."""
    picks = np.empty((len(selectors), *sample.truth.shape), bool)
    for _, held in held_out(default_folds(sample.families)):
        part, fitted = sample.take(held), _trained(selectors, sample.take(~held))
        picks[:, held] = [_picks(each, part.evidence, part.truth, False) for each in fitted]
    return picks


def default_folds(families: np.ndarray) -> np.ndarray:
    return family_folds(families, FOLDS, seed=0)


def _meta_folds(
    datasets: np.ndarray, families: np.ndarray, settings: EvaluationSettings
) -> np.ndarray:
    """A fold for every position, and -1 for those that are never tested."""
    units = datasets if settings.split == "plain" else families[datasets]
    folds = np.full(len(families), -1)
    if settings.split == "half":
        folds[datasets] = -family_folds(units, 2, settings.seed)
    else:
        folds[datasets] = family_folds(units, settings.n_folds, settings.seed)
    return folds


def _trained(selectors: Sequence[Selector], sample: MetaDataset) -> list[Selector]:
    if not len(sample.truth) and any(each.learns for each in selectors):
        raise MetadaskError(
            "A selector that learns needs datasets of two or more families, so that it is tested "
            "on tables that it has not seen. Add tables, choose the split 'plain', or ask only "
            "for cv, random and oracle."
        )
    return [each.fitted_copy(sample) if each.learns else each for each in selectors]


def _picks(selector: Selector, evidence: Evidence, truth: np.ndarray, first: bool) -> np.ndarray:
    if isinstance(selector, Oracle):
        return lowest(truth, first_on_ties=first)
    first = first and not isinstance(selector, Random)
    return lowest(selector.losses(evidence), first_on_ties=first)

"""Selectors at one size: trained on some datasets, and judged on the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selection.meta_dataset import defined, read_sample
from metadask.analysis.selection.reading import Reader
from metadask.analysis.selection.totals import RegretTotals
from metadask.analysis.selectors import LowestCV, MetaDataset, Oracle, Random, Selector, lowest
from metadask.common.errors import MetadaskError
from metadask.stats import family_folds


@dataclass(frozen=True)
class Protocol:
    split: str
    n_folds: int
    max_train: int
    first_on_ties: bool
    seed: int
    baseline: int | None


def judge(
    reader: Reader,
    selectors: Sequence[Selector],
    datasets: np.ndarray,
    families: np.ndarray,
    protocol: Protocol,
) -> xr.Dataset:
    """The scores on `datasets`, which are positions; `families` has a code for every position."""
    selectors = [*selectors, LowestCV()]
    folds = _meta_folds(datasets, families, protocol)
    judged = datasets[folds[datasets] == 0] if protocol.split == "half" else datasets
    trained: dict[int, Sequence[Selector]] = {0: selectors}
    n_meta_train = 0
    if len(datasets) and any(selector.learns for selector in selectors):
        experience, positions = read_sample(
            reader, datasets, families, protocol.max_train, protocol.seed
        )
        experience = replace(experience, first_on_ties=protocol.first_on_ties)
        n_meta_train = len(positions)
        for fold in np.unique(folds[judged]):
            trained[fold] = _trained(selectors, experience.take(folds[positions] != fold))
    else:
        folds[:] = 0
    tally = RegretTotals(len(selectors), reader.results.sizes["classifier"], protocol.first_on_ties)
    n_failed = np.zeros(reader.results.sizes["classifier"], int)
    for run in reader.runs(judged):
        evidence, truth, failed = reader.read(run)
        n_failed += failed.sum(axis=0)
        usable = defined(evidence, truth)
        for fold, fitted in trained.items():
            rows = np.flatnonzero(usable & (folds[run] == fold))
            if len(rows):
                part = evidence.take(rows)
                picks = [_picks(each, part, truth[rows], protocol) for each in fitted]
                tally.add(picks, truth[rows], families[run[rows]])
    scores = tally.scores(protocol.seed, protocol.baseline)
    return scores.assign(
        n_failed=("classifier", n_failed),
        n_undefined=len(judged) - scores["n_datasets"],
        n_families=len(np.unique(families[judged])),
        n_meta_train=n_meta_train,
    )


def _meta_folds(datasets: np.ndarray, families: np.ndarray, protocol: Protocol) -> np.ndarray:
    units = datasets if protocol.split == "plain" else families[datasets]
    folds = np.zeros(len(families), int)
    n_folds = 2 if protocol.split == "half" else protocol.n_folds
    folds[datasets] = family_folds(units, n_folds, protocol.seed)
    return folds


def _trained(selectors: Sequence[Selector], experience: MetaDataset) -> list[Selector]:
    if not len(experience.truth):
        raise MetadaskError(
            "A selector that learns needs datasets of two or more families, so that it is judged "
            "on tables that it has not seen. Add tables, choose the split 'plain', or ask only "
            "for cv, random and oracle."
        )
    return [each.fitted_copy(experience) if each.learns else each for each in selectors]


def _picks(
    selector: Selector, evidence: Evidence, truth: np.ndarray, protocol: Protocol
) -> np.ndarray:
    if isinstance(selector, Oracle):
        return lowest(truth, first_on_ties=protocol.first_on_ties)
    first = protocol.first_on_ties and not isinstance(selector, Random)
    return lowest(selector.losses(evidence), first_on_ties=first)

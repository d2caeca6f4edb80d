"""What plots and tables show of a selection study, from a bounded sample of its datasets."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.results import read_results, require_finished
from metadask.analysis.selection.evidence import CV_ERROR, Evidence
from metadask.analysis.selection.held_out import held_out_picks
from metadask.analysis.selection.reading import (
    meta_dataset_of,
    meta_datasets,
    missing_a_size,
    size_readers,
)
from metadask.analysis.selectors.base import MetaDataset, Selector, shared
from metadask.analysis.selectors.registry import named_selectors
from metadask.stats import family_bootstrap, with_ends
from metadask.stats.significance import MeanRanks, rank
from metadask.store import Status

_REGRET_STEPS = 400


def at_every_size(results: xr.Dataset) -> xr.Dataset:
    """The datasets that `evaluate` scores a sweep on. A size that no table reaches is ignored."""
    statuses = size_readers(results, [CV_ERROR])[1]
    absent = missing_a_size(statuses)
    require_finished(results, np.where(absent, Status.LEFT_OUT, statuses))
    return results.isel(dataset=~absent) if absent.any() else results


def mean_errors(results: xr.Dataset) -> pd.DataFrame:
    """Learning curves: by size and classifier, on the datasets present at every size."""
    tables = {}
    for size, sample in meta_datasets(at_every_size(results), [CV_ERROR]).items():
        resampled = family_bootstrap(sample.truth, sample.families, seed=0)
        columns = with_ends("true_error", sample.truth.mean(axis=0), resampled)
        columns["CV_error"] = sample.evidence.cv.mean(axis=0)
        tables[size] = pd.DataFrame(columns, list(sample.evidence.classifiers))
    return pd.concat(tables, names=["n_train", "classifier"])


def mean_ranks(results: xr.Dataset) -> MeanRanks:
    """By true error, at the smallest size. Each family counts once, by its mean errors."""
    sample = meta_dataset_of(results, features=[CV_ERROR])
    errors = pd.DataFrame(sample.truth, columns=list(sample.evidence.classifiers))
    return rank(errors.groupby(sample.families).mean())


def regret_tails(
    results: Any, selectors: Any, classifiers: Any, features: Any, n_train: int | None
) -> tuple[pd.DataFrame, dict[str, float], int]:
    """By selector the share of datasets above each regret, and the mean; and their number."""
    results = read_results(results, "selection", classifiers=classifiers).sortby("classifier")
    chosen = named_selectors(selectors)
    sample = meta_dataset_of(results, features=features, n_train=n_train)
    regrets = sample.truth - sample.truth.min(axis=1, keepdims=True)
    picks = held_out_picks(list(chosen.values()), sample)
    steps = np.linspace(0, regrets[picks.any(axis=0)].max(initial=0.01), _REGRET_STEPS)
    tails, means = {}, {}
    for name, picked in zip(chosen, picks, strict=True):
        weights = shared(picked) / len(picked)
        tails[name] = [weights[regrets > step].sum() for step in steps]
        means[name] = (weights * regrets).sum()
    return pd.DataFrame(tails, steps), means, len(regrets)


def picks_at(cv_errors: np.ndarray, selector: Selector, sample: MetaDataset) -> np.ndarray:
    """What a selector that has learned from `sample` picks at each row of CV errors."""
    evidence = Evidence(sample.evidence.classifiers, cv_errors, {CV_ERROR: cv_errors})
    return selector.fitted_copy(sample).losses(evidence).argmin(axis=1)

"""What plots and tables show of a selection study, from a bounded sample of its datasets."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.results import chosen_size, has_estimates, require_finished
from metadask.analysis.score import score_of
from metadask.analysis.selection.evaluation import evaluate
from metadask.analysis.selection.evidence import CV_ERROR, Evidence
from metadask.analysis.selection.reading import (
    MAX_TRAIN,
    meta_datasets,
    missing_a_size,
    size_readers,
    why_undefined,
)
from metadask.analysis.selectors.base import MetaDataset, Selector, shared
from metadask.common.errors import MetadaskError
from metadask.stats import at_most, family_bootstrap, with_ends
from metadask.store import Status

_REGRET_STEPS = 400


def at_every_size(results: xr.Dataset) -> xr.Dataset:
    """The datasets that `evaluate` scores a sweep on. A size that no table reaches is ignored."""
    statuses = size_readers(results, [CV_ERROR])[1]
    absent = missing_a_size(statuses)
    require_finished(results, np.where(absent, Status.LEFT_OUT, statuses))
    return results.isel(dataset=~absent) if absent.any() else results


def mean_scores(results: xr.Dataset) -> pd.DataFrame:
    """Learning curves: by size and classifier, on the datasets present at every size."""
    score, tables = score_of(results), {}
    for size, sample in meta_datasets(at_every_size(results), []).items():
        if len(truth := score.signed(sample.truth)):
            resampled = family_bootstrap(truth, sample.families, seed=0)
            columns = with_ends("true", truth.mean(axis=0), resampled)
            if has_estimates(results):
                columns["CV"] = score.signed(sample.evidence.cv).mean(axis=0)
            tables[size] = pd.DataFrame(columns, list(sample.evidence.classifiers))
    if not tables:
        raise MetadaskError(why_undefined(results, results.sizes["dataset"]))
    return pd.concat(tables, names=["n_train", "classifier"])


def sampled_detail(
    results: xr.Dataset, selectors: Any, features: Any, n_train: int | None
) -> xr.Dataset:
    """`evaluate` in detail, at one size and on a bounded sample of the finished datasets."""
    results = results.sel(n_train=[chosen_size(results, n_train)])
    statuses = size_readers(results, [])[1]
    require_finished(results, statuses)
    sample = at_most(np.flatnonzero(statuses[0] == Status.OK), MAX_TRAIN, seed=0)
    return evaluate(results.isel(dataset=sample), selectors, features=features, detail=True)


def regret_tails(scores: xr.Dataset) -> tuple[pd.DataFrame, dict[str, float], int]:
    """By selector the share of datasets above each regret, and the mean; and their number."""
    judged = scores.isel(dataset=scores["classifier_regret"].notnull().all("classifier").values)
    regrets, picks = judged["classifier_regret"].values, judged["picked"].values
    steps = np.linspace(0, regrets[picks.any(axis=0)].max(initial=0.01), _REGRET_STEPS)
    tails, means = {}, {}
    for name, picked in zip(scores["selector"].values.tolist(), picks, strict=True):
        weights = shared(picked) / len(picked)
        tails[name] = [weights[regrets > step].sum() for step in steps]
        means[name] = (weights * regrets).sum()
    return pd.DataFrame(tails, steps), means, len(regrets)


def picks_at(cv_errors: np.ndarray, selector: Selector, sample: MetaDataset) -> np.ndarray:
    """What a selector that has learned from `sample` picks at each row of CV errors."""
    evidence = Evidence(sample.evidence.classifiers, cv_errors, {CV_ERROR: cv_errors})
    return selector.fitted_copy(sample).losses(evidence).argmin(axis=1)

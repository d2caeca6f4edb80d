"""The datasets of a selection study that plots and tables are drawn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.selection.evidence import CV_ERROR
from metadask.analysis.selection.meta_dataset import MAX_TRAIN, read_sample
from metadask.analysis.selection.reading import (
    Reader,
    chosen_classifiers,
    dataset_families,
    labels_of,
    missing_a_size,
    selection_results,
)
from metadask.analysis.selectors import MetaDataset
from metadask.common.errors import MetadaskError
from metadask.stats import interval, resampled_means, totals_by_family
from metadask.store import Status, size_names


def at_every_size(results: xr.Dataset) -> xr.Dataset:
    """The datasets that `evaluate` judges a sweep on. A size that no table reaches is ignored."""
    absent = missing_a_size(np.array([reader.status() for reader in _readers(results)]))
    return results.isel(dataset=~absent) if absent.any() else results


def mean_errors(results: Any, classifiers: Sequence[str] | None = None) -> pd.DataFrame:
    """By size and classifier, on the datasets present at every size."""
    results = selection_results(results)
    results = at_every_size(results.sel(classifier=chosen_classifiers(results, classifiers)))
    tables = {}
    for reader in _readers(results) if results.sizes["dataset"] else ():
        finished = np.flatnonzero(reader.status() == Status.OK)
        if len(finished):
            sample, _ = read_sample(reader, finished, dataset_families(results), MAX_TRAIN, seed=0)
            tables[reader.n_train] = _means(sample)
    if not tables:
        raise MetadaskError("No dataset is finished yet.")
    return pd.concat(tables, names=["n_train", "classifier"])


def _readers(results: xr.Dataset) -> list[Reader]:
    return [Reader(results, size, size, None, [CV_ERROR]) for size in labels_of(results, "n_train")]


def _means(sample: MetaDataset) -> pd.DataFrame:
    low, high = interval(resampled_means(*totals_by_family(sample.truth, sample.families), 0))
    columns = {
        "true error": sample.truth.mean(axis=0),
        "true error low": low,
        "true error high": high,
        "CV error": sample.evidence.cv.mean(axis=0),
    }
    return pd.DataFrame(columns, index=list(sample.evidence.classifiers))


def error_name(results: xr.Dataset) -> str:
    return str(results.attrs.get("definition", {}).get("metric", "error")).replace("_", " ")


def size_name(results: xr.Dataset, size: int) -> str:
    return size_names([size], results.attrs["definition"])[0]

"""The datasets of a selection study that plots and tables are drawn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.common.errors import MetadaskError
from metadask.meta import interval, resampled_means, totals_by_family
from metadask.selection.evidence import CV_ERROR
from metadask.selection.experience import MAX_TRAIN, read_sample
from metadask.selection.reading import (
    Reader,
    chosen_classifiers,
    dataset_families,
    labels_of,
    selection_results,
)
from metadask.selection.selectors import Experience
from metadask.store import Status


def mean_errors(results: Any, classifiers: Sequence[str] | None = None) -> pd.DataFrame:
    """By size and classifier, on the tables present at every size, as `evaluate` has it."""
    results = selection_results(results)
    results = results.sel(classifier=chosen_classifiers(results, classifiers))
    readers = [Reader(results, n, n, None, [CV_ERROR]) for n in labels_of(results, "n_train")]
    statuses = np.array([reader.status() for reader in readers])
    left_out = statuses == Status.LEFT_OUT
    usable = (statuses == Status.OK) & ~left_out[~left_out.all(axis=1)].any(axis=0)
    if not usable.any():
        raise MetadaskError("No dataset is finished yet.")
    families = dataset_families(results)
    tables = {
        reader.n_train: _means(read_sample(reader, np.flatnonzero(kept), families, MAX_TRAIN, 0)[0])
        for reader, kept in zip(readers, usable, strict=True)
        if kept.any()
    }
    return pd.concat(tables, names=["n_train", "classifier"])


def _means(sample: Experience) -> pd.DataFrame:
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

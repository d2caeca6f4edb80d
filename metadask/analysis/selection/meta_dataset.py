"""Stored results as something for a selector to learn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from metadask.analysis.results import chosen_size, families_of, read_results, require_finished
from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selection.reading import EvidenceReader, resolve_features, size_readers
from metadask.analysis.selectors import MetaDataset
from metadask.stats import at_most
from metadask.store import Status

MAX_TRAIN = 20_000


def meta_dataset_of(
    results: Any,
    *,
    classifiers: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    n_train: int | None = None,
) -> MetaDataset:
    """A bounded sample of the finished datasets at one size; by default the smallest."""
    results = read_results(results, "selection", classifiers=classifiers)
    size = chosen_size(results, n_train)
    return meta_datasets(results.sel(n_train=[size]), resolve_features(results, features))[size]


def meta_datasets(
    results: xr.Dataset, features: Sequence[str], max_train: int = MAX_TRAIN, seed: int = 0
) -> dict[int, MetaDataset]:
    """A bounded sample of the finished datasets, for each size that has any."""
    readers, statuses = size_readers(results, features)
    require_finished(results, statuses)
    families = families_of(results, hashed=True)
    return {
        reader.n_train: read_sample(reader, np.flatnonzero(done), families, max_train, seed)[0]
        for reader, done in zip(readers, statuses == Status.OK, strict=True)
        if done.any()
    }


def read_sample(
    reader: EvidenceReader, datasets: np.ndarray, families: np.ndarray, max_train: int, seed: int
) -> tuple[MetaDataset, np.ndarray]:
    """At most `max_train` of the datasets, chosen at random, and their positions."""
    datasets = at_most(datasets, max_train, seed)
    runs = reader.runs(datasets)
    sample = MetaDataset.joined(
        [MetaDataset(*reader.read(run)[:2], families[run], seed=seed) for run in runs]
    )
    usable = defined(sample.evidence, sample.truth)
    return sample.take(usable), datasets[usable]


def defined(evidence: Evidence, truth: np.ndarray) -> np.ndarray:
    """The datasets on which every classifier has a score."""
    return np.isfinite(evidence.cv).all(axis=1) & np.isfinite(truth).all(axis=1)

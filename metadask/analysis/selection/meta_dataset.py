"""Stored results as something for a selector to learn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selection.reading import (
    Reader,
    chosen_classifiers,
    dataset_families,
    labels_of,
    resolve_features,
    selection_results,
)
from metadask.analysis.selectors import MetaDataset
from metadask.common.errors import MetadaskError
from metadask.common.seeds import rng_for
from metadask.store import Status

MAX_TRAIN = 20_000


def meta_dataset_of(
    results: Any,
    *,
    classifiers: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    n_train: int | None = None,
    max_train: int = MAX_TRAIN,
    seed: int = 0,
) -> MetaDataset:
    """A bounded sample of the finished datasets at one size; by default the smallest."""
    results = selection_results(results)
    results = results.sel(classifier=chosen_classifiers(results, classifiers))
    sizes = labels_of(results, "n_train")
    size = sizes[0] if n_train is None else n_train
    if size not in sizes:
        raise MetadaskError(f"n_train must be one of the stored sizes {sizes}, not {size}.")
    reader = Reader(results, size, size, None, resolve_features(results, features))
    finished = np.flatnonzero(reader.status() == Status.OK)
    if not len(finished):
        raise MetadaskError(f"No dataset is finished at n_train = {size}.")
    return read_sample(reader, finished, dataset_families(results), max_train, seed)[0]


def pooled_meta_dataset(
    results: xr.Dataset, features: Sequence[str], max_train: int, seed: int
) -> MetaDataset:
    """A bounded sample of the finished datasets of all sizes."""
    families, sizes = dataset_families(results), labels_of(results, "n_train")
    parts = []
    for size in sizes:
        reader = Reader(results, size, size, None, features)
        finished = np.flatnonzero(reader.status() == Status.OK)
        if len(finished):
            parts.append(
                read_sample(reader, finished, families, max_train // len(sizes) + 1, seed)[0]
            )
    if not parts:
        raise MetadaskError("No dataset is finished, so there is nothing to learn from.")
    return MetaDataset(
        Evidence.joined([part.evidence for part in parts]),
        np.concatenate([part.truth for part in parts]),
        np.concatenate([part.families for part in parts]),
        seed=seed,
    )


def read_sample(
    reader: Reader, datasets: np.ndarray, families: np.ndarray, max_train: int, seed: int
) -> tuple[MetaDataset, np.ndarray]:
    """At most `max_train` of the datasets, chosen at random, and their positions."""
    if len(datasets) > max_train:
        datasets = np.sort(rng_for(seed, "sample").choice(datasets, max_train, replace=False))
    parts = [reader.read(run) for run in reader.runs(datasets)]
    evidence = Evidence.joined([part[0] for part in parts])
    truth = np.concatenate([part[1] for part in parts])
    usable = defined(evidence, truth)
    return MetaDataset(evidence, truth, families[datasets], seed=seed).take(usable), datasets[
        usable
    ]


def defined(evidence: Evidence, truth: np.ndarray) -> np.ndarray:
    """The datasets on which every classifier has a score."""
    return np.isfinite(evidence.cv).all(axis=1) & np.isfinite(truth).all(axis=1)

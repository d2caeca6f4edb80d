"""The public functions that read a store: its results, failures, state and damage."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.common.errors import warn
from metadask.common.identity import without_notes
from metadask.store.layout import Status
from metadask.store.location import Location, StorePath
from metadask.store.locks import StoreReadOnlyError
from metadask.store.manifest import FORMAT
from metadask.store.results import open_location
from metadask.store.store import Store
from metadask.store.survey import find_damage
from metadask.store.verification import Findings, check_files


def open_results(
    store: StorePath,
    *,
    repeats: int | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Open a study's results, finished or not, without reading them.

    Parameters
    ----------
    store : path or str
        A folder or an ``s3://`` address.
    repeats : int, optional
        Only the first so many. A cell that has these counts as done, even if the store has grown
        to more.
    storage_options : mapping, optional
        Arguments for ``s3fs.S3FileSystem``.

    Returns
    -------
    xarray.Dataset
        Dask arrays, sorted by `n_train` and `dataset`. The coordinates `source` and `family` are
        in memory for up to 65,536 datasets and lazy beyond that. Computing values that the store
        has lost raises `MetadaskError`.

    Notes
    -----
    A dataset's lasting identity is its `source`, which is a table or a generator, and its `draw`.
    The coordinate `dataset` is only the rank by draw and then by table name. Growth can renumber
    datasets, so that a grown store equals a fresh one. Classifiers, measures, procedures and
    scorers stay in the order in which they were added. These are the ``attrs``:

    - "format_version" is 1, and "kind" is the kind of study.
    - "definition" has the seed, the universe, the folds and all else that cannot change.
    - "series" and "draws" have each table's content hash and its number of datasets.
    - "routes" has each classifier's route. A store of release 1 has none until it grows.
    - "identities" has the class and parameters of each classifier, measure and procedure.
    - "positive" has each table's positive class, if a scorer needs one.
    - "versions" has the Python and the libraries that created the store.

    Examples
    --------
    >>> results = md.open_results("study.zarr")
    >>> results.true_error.mean("dataset").to_pandas().round(2)
    classifier  nearest_mean   1nn
    n_train
    20                  0.32  0.28
    50                  0.31  0.25
    """
    return open_location(Location.of(store, storage_options), repeats)


def read_failures(
    store: StorePath, *, storage_options: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """The cells of a store that fell back, failed, timed out, crashed or were left out.

    Parameters
    ----------
    store : path or str
        A folder or an ``s3://`` address.
    storage_options : mapping, optional
        Arguments for ``s3fs.S3FileSystem``.

    Returns
    -------
    pandas.DataFrame
        A row for each `status`, `axis`, `name` (of the classifier or measure), `n_train`, `series`
        (the source table) and `cause`, with the number of `cells` and one `dataset` to look at.
        Causes that differ only in their numbers count as one.

    Examples
    --------
    >>> md.read_failures("study.zarr").empty
    True
    """
    return Store.open(store, storage_options).failures()


def read_status(
    store: StorePath, *, storage_options: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """What a store holds and how far it has come, as plain data. Safe while a study runs."""
    opened = Store.open(store, storage_options)
    manifest, counts, run = opened.manifest, opened.count_statuses(), opened.last_run()
    running, damage = run.progress(), find_damage(opened.location)
    if damage:
        warn(str(damage))
    return {
        "store": str(opened),
        "format_version": FORMAT,
        "kind": manifest.kind,
        "n_datasets": manifest.n_datasets,
        "n_train": sorted(manifest.sizes),
        "repeats": manifest.repeats,
        "complete": not (counts.total()[Status.PENDING] or damage),
        "damage": damage and str(damage),
        "cells": _by_status(counts.total()),
        "units": [
            {"axis": unit.axis or "dataset", "name": unit.name, **_by_status(cells)}
            for unit, cells in counts.by_unit.items()
        ],
        "running": running and asdict(running),
        "detached": run.is_detached(),
        "error": run.error(),
        "failures": counts.failures().to_dict("records"),
        "definition": without_notes(manifest.definition),
        "routes": manifest.routes,
        "versions": manifest.versions,
    }


def verify(
    store: StorePath, *, repair: bool = True, storage_options: Mapping[str, Any] | None = None
) -> Findings:
    """Read every file of a store. After a repair, running its study recomputes what was lost."""
    opened = Store.open(store, storage_options)  # First, as a lock leaves files in any folder.
    with ExitStack() as held:
        try:
            held.enter_context(opened.writing())
        except StoreReadOnlyError:
            if repair:
                raise
        return check_files(opened.location, repair=repair)


def route_lines(routes: Mapping[str, str], reasons: Mapping[str, str] | None = None) -> list[str]:
    """A sentence for each route, with the names that take it."""
    named: dict[str, list[str]] = {}
    for name, route in routes.items():
        reason = (reasons or {}).get(name)
        named.setdefault(route, []).append(f"{name} ({reason})" if reason else name)
    return [f"On the {route} route: {', '.join(names)}." for route, names in sorted(named.items())]


def _by_status(counts: np.ndarray) -> dict[str, int]:
    return {status.name.lower(): int(counts[status]) for status in Status}

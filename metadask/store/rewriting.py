"""The public functions that write a new store from others: `merge` and `drop`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from metadask.common.errors import MetadaskError, warn
from metadask.common.names import as_list
from metadask.common.wording import counted, listed
from metadask.store.assets import ASSETS, read_asset, write_assets
from metadask.store.copying import Copier
from metadask.store.growth import grow
from metadask.store.inputs import InputStore, held_input, refuse_damage
from metadask.store.layout import Layout
from metadask.store.location import Location, StorePath
from metadask.store.merge_warnings import warn_of_differences
from metadask.store.publishing import draft_store, real_place, refuse_as_output
from metadask.store.reconcile import reconcile
from metadask.store.removal import with_less_padding, without_tables, without_units
from metadask.store.results import open_location
from metadask.store.union import union


def merge(
    *stores: StorePath | Iterable[StorePath],
    out: StorePath,
    storage_options: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Join stores of one study into a new store, which resumes and grows like any other.

    They may differ in all that a store can grow by, overlap, and be unfinished. Cells that none of
    them holds are pending. Stores that conflict raise `MetadaskError`, and no input is changed.

    Parameters
    ----------
    *stores : paths or ``s3://`` addresses
        Two or more, or a list of them.
    out : path or str
        The new store, which must not exist.
    storage_options : mapping, optional
        Arguments for ``s3fs.S3FileSystem``, for those of the stores that are on S3.

    Returns
    -------
    xarray.Dataset
        The new store, as from `open_results`.

    Notes
    -----
    The inputs may come from release 1, and may differ in `block_size`.

    - Cells that several inputs hold must agree to a relative 1e-4, which allows for another
      processor's rounding. Times are not compared.
    - A success beats a failure, unless the failure came with more repeats.
    - A cell that lacks some repeats, scorers or times of another input is pending.
    - Inputs in which a classifier took different routes are refused. So is one that is damaged or
      being written, and an `out` that lies in an input.
    - Different versions of Python or scikit-learn, one table under two names, and a positive class
      that a store of release 1 may not share each draw a warning.

    Memory holds one block of values at a time. The new store is written as ``NAME.*.partial`` and
    renamed when it is whole, so after a kill you can delete that folder. For S3 it is written
    locally and its manifest is uploaded last, so after a kill delete the prefix. `drop` writes in
    the same way.

    Examples
    --------
    >>> for name in ["lda", "qda"]:
    ...     results = md.Study("banana", [name], n_datasets=2, n_test=100).run(f"{name}.zarr")
    >>> md.merge("lda.zarr", "qda.zarr", out="both.zarr").classifier.values.tolist()
    ['lda', 'qda']
    """
    paths = [path for each in stores for path in as_list(each)]
    if len(paths) < 2:
        raise MetadaskError("Give at least two stores to merge.")
    locations, target = _locations(paths, out, storage_options)
    with ExitStack() as held:
        inputs = [held.enter_context(held_input(each)) for each in locations]
        layout = union(inputs)
        refuse_damage(inputs)
        warn_of_differences(inputs, layout)
        return _write(inputs, layout, target)


def drop(
    store: StorePath,
    *,
    out: StorePath,
    classifiers: str | Iterable[str] = (),
    tables: str | Iterable[str] = (),
    storage_options: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Copy a store without some classifiers or tables. The copy resumes and grows.

    Parameters
    ----------
    store : path or str
        A folder or an ``s3://`` address. It is not changed.
    out : path or str
        The new store, which must not exist.
    classifiers : names
        In a `BaggingStudy`, a classifier's ensembles go with it. In a `TransformStudy` these name
        transforms, whose layers go with them.
    tables : names
        The store's copies of these tables are left out too. A `Parzen` universe loses the fitted
        copies of its other tables as well, until the next run writes them again.
    storage_options : mapping, optional
        Arguments for ``s3fs.S3FileSystem``, for those of the stores that are on S3.

    Returns
    -------
    xarray.Dataset
        The new store, as from `open_results`.

    Examples
    --------
    >>> md.drop("study.zarr", classifiers=["1nn"], out="rest.zarr").classifier.values.tolist()
    ['nearest_mean']
    """
    units, series = as_list(classifiers), as_list(tables)
    if not units and not series:
        raise MetadaskError("Name at least one classifier or table to drop.")
    (location,), target = _locations([store], out, storage_options)
    with held_input(location) as held:
        layout = without_tables(without_units(held.manifest.layout, units), series)
        refuse_damage([held])
        return _write([held], with_less_padding(layout, held), target)


def _locations(
    paths: Sequence[StorePath], out: StorePath, options: Mapping[str, Any] | None
) -> tuple[list[Location], Location]:
    *inputs, target = (
        Location.of(path, options if str(path).startswith("s3://") else None)
        for path in [*paths, out]
    )
    places = list(map(real_place, inputs))
    for each, place in zip(inputs, places, strict=True):
        if places.count(place) > 1:
            raise MetadaskError(f"The store {each} is given twice.")
    refuse_as_output(target, inputs)
    return inputs, target


def _write(inputs: Sequence[InputStore], layout: Layout, out: Location) -> xr.Dataset:
    def origins(series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return max(inputs, key=lambda each: each.draws.get(series, 0)).origins(series, draws)

    manifests = [each.manifest for each in inputs]
    manifest = replace(
        reconcile(None, layout, max(each.block_size for each in manifests)),
        versions=manifests[0].versions,
        release_1=any(each.release_1 for each in manifests),
    )
    with draft_store(out) as draft:
        copier = Copier(inputs, draft, grow(draft, manifest, origins, layout.series))
        copier.run()
        for each in inputs:
            keys = _kept_assets(each, layout)
            write_assets(draft, {key: partial(read_asset, each.location, key) for key in keys})
            each.refuse_changes()
    if lacking := copier.incomplete:
        warn(
            f"{counted(lacking.total(), 'cell')} of {listed(lacking)} lack a scorer, a measure or "
            "another value that only another of the stores records. They are pending until a "
            f"study that names them is run on {out}."
        )
    return open_location(out)


def _kept_assets(store: InputStore, layout: Layout) -> Collection[str]:
    """Once a table goes, only those that are sure to be another's. A run writes any it lacks."""
    keys = set(store.location.files_under(ASSETS))
    if store.draws.keys() <= layout.draws.keys():
        return keys
    return keys & {value for about in layout.series.values() for value in about.values()}

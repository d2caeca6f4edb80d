"""The manifest that holds both what a store has and what a study asks for, unless they conflict."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any
from uuid import uuid4

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.common.identity import Severity
from metadask.store.blocks import blocks_of
from metadask.store.conflicts import (
    as_stored,
    doubts,
    refuse_conflicts,
    unit_differences,
    with_identities,
)
from metadask.store.layout import FAULTS, Layout, Unit, Variable
from metadask.store.location import Location
from metadask.store.manifest import LONGEST_NAME, Manifest, find_manifest
from metadask.store.schema import chunk_shape

BLOCK_SIZE = 2048
MOST_DATASETS = 20_000_000

_LIBRARIES = ("metadask", "numpy", "scipy", "scikit-learn", "numba", "dask", "xarray", "zarr")


def reconcile(stored: Manifest | None, layout: Layout, block_size: int | None = None) -> Manifest:
    """Axes only grow: what is new is appended, and what is not asked for stays."""
    for name in [*layout.series, *(unit.name for unit in layout.units)]:
        refuse_long_name(name)
    old = stored or _empty(layout, block_size or BLOCK_SIZE)
    refuse_conflicts(old, layout)
    grown = _with_variables(_with_axes(old, layout), layout.variables)
    if grown.n_datasets > MOST_DATASETS:
        raise MetadaskError(
            f"A store is limited to {MOST_DATASETS:,} datasets, not {grown.n_datasets:,}."
        )
    found = [each for own in doubts(old, layout).values() for each in own]
    routes = {unit.key: unit.route for unit in layout.units}
    is_rerouted = any(
        unit.route not in ("", routes.get(unit.key, unit.route)) for unit in old.units
    )
    if grown == old and not is_rerouted and all(each.severity < Severity.DOUBT for each in found):
        return old
    return replace(with_identities(grown, layout), settled=False)


def manifest_for(location: Location, layout: Layout) -> Manifest | None:
    """The stored manifest, in which a name that has only ever failed has the layout's meaning.

    That lets a mistyped parameter be mended.
    """
    stored = find_manifest(location)
    if stored is None:
        return None
    asked = {unit.key: unit.identity for unit in layout.units}
    found = unit_differences(stored, layout)
    changed = {
        unit.key: as_stored(asked[unit.key])
        for unit in stored.units
        if any(each.severity >= Severity.DOUBT for each in found.get(unit.key, []))
        if unit.key in stored.redefined or _has_only_failed(location, stored, unit)
    }
    if not changed:
        return stored
    units = [replace(unit, identity=changed.get(unit.key, unit.identity)) for unit in stored.units]
    redefined = sorted({*stored.redefined, *changed})
    # Under a new id, tasks that still carry the old meaning cannot save.
    return replace(stored, id=uuid4().hex, units=units, redefined=redefined, settled=False)


def refuse_long_name(name: str) -> None:
    if len(name) > LONGEST_NAME:
        raise MetadaskError(
            f"Names in a store are limited to {LONGEST_NAME} characters, and "
            f"{name[:LONGEST_NAME]!r}... has {len(name)}. Give it a shorter name."
        )


def _has_only_failed(location: Location, manifest: Manifest, unit: Unit) -> bool:
    has_failed = False
    for block in blocks_of(location, manifest, replace(manifest.layout, units=[unit])):
        marks = block.record().of(unit.key)
        if marks["filled"].any():
            return False
        has_failed |= bool(np.isin(marks["outcome"], FAULTS).any())
    return has_failed


@cache
def _versions() -> dict[str, str]:
    """Each is parsed from its package's long description, which takes milliseconds."""
    python = "{}.{}".format(*sys.version_info)
    return {"python": python} | {library: version(library) for library in _LIBRARIES}


def _empty(layout: Layout, block_size: int) -> Manifest:
    return Manifest(
        id=uuid4().hex,
        kind=layout.kind,
        definition=as_stored(layout.definition),
        block_size=block_size,
        versions=dict(_versions()),
        settled_repeats=layout.repeats,
        release_1=False,
    )


def _with_axes(old: Manifest, layout: Layout) -> Manifest:
    had, known = old.draws, {unit.key for unit in old.units}
    step = {name: int(count) for name, count in layout.draws.items() if count > had.get(name, 0)}
    new_units = [
        replace(unit, identity=as_stored(unit.identity))
        for unit in layout.units
        if unit.key not in known
    ]
    return replace(
        old,
        series={**as_stored(layout.series), **old.series},
        steps=[*old.steps, step] if step else old.steps,
        sizes=[*old.sizes, *sorted(set(map(int, layout.sizes)) - set(old.sizes))],
        units=[*old.units, *new_units],
        status_names={**layout.status_names, **old.status_names},
        repeats=max(old.repeats, layout.repeats),
        facts={
            **old.facts,
            **{
                name: as_stored(new) | old.facts.get(name, {}) for name, new in layout.facts.items()
            },
        },
        dims={
            **old.dims,
            **{dim: _longer(old.dims.get(dim), new) for dim, new in layout.dims.items()},
        },
    )


def _longer(old: Any, new: Sequence[str] | int) -> Sequence[str] | int:
    return list(new) if isinstance(new, Sequence) else max(old or 0, int(new))


def _with_variables(manifest: Manifest, variables: Sequence[Variable]) -> Manifest:
    new = [variable for variable in variables if variable.name not in manifest.chunks]
    chunks = {variable.name: chunk_shape(manifest, variable) for variable in new}
    return replace(
        manifest, variables=[*manifest.variables, *new], chunks={**manifest.chunks, **chunks}
    )

"""The manifest that holds both what a store has and what a study asks for, unless they conflict."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any
from uuid import uuid4

import numpy as np

from metadask.common.credentials import HIDDEN
from metadask.common.errors import MetadaskError
from metadask.store.blocks import blocks_of
from metadask.store.layout import FAULTS, Layout, Unit, Variable
from metadask.store.location import Location
from metadask.store.manifest import LONGEST_NAME, Manifest, find_manifest
from metadask.store.schema import chunk_shape

BLOCK_SIZE = 2048
MOST_DATASETS = 20_000_000

_LIBRARIES = ("metadask", "numpy", "scipy", "scikit-learn", "numba", "dask", "xarray", "zarr")
_WITHOUT_EFFECT = ("n_jobs", "pre_dispatch", "verbose")
_MOST_DIFFERENCES = 8
_LONGEST_SHOWN = 120


def reconcile(stored: Manifest | None, layout: Layout, block_size: int | None = None) -> Manifest:
    """Axes only grow: what is new is appended, and what is not asked for stays."""
    for name in [*layout.series, *(unit.name for unit in layout.units)]:
        refuse_long_name(name)
    old = stored or _empty(layout, block_size or BLOCK_SIZE)
    _refuse_conflicts(old, layout)
    grown = _with_variables(_with_axes(old, layout), layout.variables)
    if grown.n_datasets > MOST_DATASETS:
        raise MetadaskError(
            f"A store is limited to {MOST_DATASETS:,} datasets, not {grown.n_datasets:,}."
        )
    return old if grown == old else replace(grown, settled=False)


def is_changed(stored: Any, identity: Any) -> bool:
    return any(_differences("", stored, _as_stored(identity)))


def manifest_for(location: Location, layout: Layout) -> Manifest | None:
    """The stored manifest, in which a name that has only ever failed has the layout's meaning.

    That lets a mistyped parameter be mended.
    """
    stored = find_manifest(location)
    if stored is None:
        return None
    asked = {unit.key: unit.identity for unit in layout.units}
    changed = {
        unit.key: _as_stored(asked[unit.key])
        for unit in stored.units
        if unit.key in asked and is_changed(unit.identity, asked[unit.key])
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


def _empty(layout: Layout, block_size: int) -> Manifest:
    return Manifest(
        id=uuid4().hex,
        kind=layout.kind,
        definition=_as_stored(layout.definition),
        block_size=block_size,
        versions={library: version(library) for library in _LIBRARIES},
        settled_repeats=layout.repeats,
    )


def _with_axes(old: Manifest, layout: Layout) -> Manifest:
    had, known = old.draws, {unit.key for unit in old.units}
    step = {name: int(count) for name, count in layout.draws.items() if count > had.get(name, 0)}
    new_units = [
        replace(unit, identity=_as_stored(unit.identity))
        for unit in layout.units
        if unit.key not in known
    ]
    return replace(
        old,
        series={**_as_stored(layout.series), **old.series},
        steps=[*old.steps, step] if step else old.steps,
        sizes=[*old.sizes, *sorted(set(map(int, layout.sizes)) - set(old.sizes))],
        units=[*old.units, *new_units],
        status_names={**layout.status_names, **old.status_names},
        repeats=max(old.repeats, layout.repeats),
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


def _refuse_conflicts(old: Manifest, layout: Layout) -> None:
    if old.kind != layout.kind:
        raise MetadaskError(
            f"The store holds a {old.kind} study, and this is a {layout.kind} study. "
            "Use another store."
        )
    found = list(_differences("", old.definition, _as_stored(layout.definition)))
    advice = "Use another store" + ("." if found else ", or give what has changed a new name.")
    found = found or list(_conflicting_parts(old, layout))
    if found:
        lines = "".join(f"\n  {line}" for line in found[:_MOST_DIFFERENCES])
        more = f"\n  ... {len(found)} in all" if len(found) > _MOST_DIFFERENCES else ""
        if any(line.startswith("table ") for line in found):
            more += "\nA table changes with its cells, and with the target or the dropped columns."
        raise MetadaskError(
            f"This study conflicts with the one in the store:{lines}{more}\n{advice}"
        )


def _conflicting_parts(old: Manifest, layout: Layout) -> Iterator[str]:
    for name, identity in _as_stored(layout.series).items():
        if name in old.series:
            yield from _differences(
                f"table {name!r}" if name else "universe", old.series[name], identity
            )
    identities = {unit.key: unit.identity for unit in old.units}
    for unit in layout.units:
        if unit.key in identities:
            label = f"{unit.axis or 'dataset'} {unit.name!r}"
            yield from _differences(label, identities[unit.key], _as_stored(unit.identity))
    for dim, labels in layout.dims.items():
        if dim in old.dims and isinstance(labels, Sequence):
            yield from _differences(dim, old.dims[dim], list(labels))
    for axis in {unit.axis for unit in old.units} & {unit.axis for unit in layout.units}:
        stored, asked = (
            {variable.name: list(variable.dims) for variable in variables if variable.axis == axis}
            for variables in (old.variables, layout.variables)
        )
        yield from _differences("variable", stored, asked)


def _differences(where: str, stored: Any, asked: Any) -> Iterator[str]:
    if asked in (stored, HIDDEN):
        return
    if isinstance(stored, Mapping) and isinstance(asked, Mapping):
        if stored.get("class") != asked.get("class"):
            yield from _differences(f"{where} class", stored.get("class"), asked.get("class"))
            return
        ignored = _WITHOUT_EFFECT if "class" in stored else ()
        for key in (key for key in {**stored, **asked} if key not in ignored):
            yield from _differences(f"{where} {key}", stored.get(key), asked.get(key))
    elif _is_step(stored) and _is_step(asked) and stored[0] == asked[0]:
        yield from _differences(f"{where} {stored[0]!r}", stored[1], asked[1])
    elif _nested_alike(stored, asked):
        for index, pair in enumerate(zip(stored, asked, strict=True)):
            yield from _differences(f"{where}[{index}]", *pair)
    else:
        was, now = (repr(value)[:_LONGEST_SHOWN] for value in (stored, asked))
        yield f"{where.strip()}: {was} in the store, {now} in this study"


def _is_step(value: Any) -> bool:
    """A pipeline's ``(name, estimator)``."""
    return isinstance(value, list) and [type(part) for part in value] == [str, dict]


def _nested_alike(stored: Any, asked: Any) -> bool:
    return (
        isinstance(stored, list)
        and isinstance(asked, list)
        and len(stored) == len(asked)
        and any(isinstance(item, list | Mapping) for item in stored)
    )


def _as_stored(value: Any) -> Any:
    return json.loads(json.dumps(value))

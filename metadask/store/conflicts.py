"""What differs between the study in a store and one that asks to grow it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.identity import Comparison, Difference, Severity, with_note
from metadask.store.layout import Layout, Unit
from metadask.store.manifest import Manifest

_MOST_DIFFERENCES = 8
_FOR_CHANGED_PARTS = (
    "Use another store, or give what has changed a new name. `metadask drop` copies the store "
    "without a classifier or a table, whose name is then free."
)


def refuse_conflicts(old: Manifest, layout: Layout) -> None:
    if old.kind != layout.kind:
        raise MetadaskError(
            f"The store holds a {old.kind} study, and this is a {layout.kind} study. "
            "Use another store."
        )
    found = _conflicts(_of_definition(old, layout))
    advice = "Use another store." if found else _FOR_CHANGED_PARTS
    found = found or _conflicts(_of_parts(old, layout))
    if found:
        lines, more = difference_lines(found), ""
        if any(line.startswith("table ") for line in found):
            more += "\nA table changes with its cells, and with the target or the dropped columns."
            if old.release_1:
                more += " If you read it yourself, pass release_1=True to read_table."
        raise MetadaskError(
            f"This study conflicts with the one in the store:{lines}{more}\n{advice}"
        )


def difference_lines(found: Sequence[str]) -> str:
    more = [f"... {len(found)} in all"] if len(found) > _MOST_DIFFERENCES else []
    return "".join(f"\n  {line}" for line in [*found[:_MOST_DIFFERENCES], *more])


def unit_differences(old: Manifest, layout: Layout) -> dict[str, list[Difference]]:
    """By the key of each unit that both have."""
    identities = {unit.key: unit.identity for unit in old.units}
    return {
        unit.key: _differences(old, _label(unit), identities[unit.key], unit.identity)
        for unit in layout.units
        if unit.key in identities
    }


def doubts(old: Manifest, layout: Layout) -> dict[str, list[Difference]]:
    """As `unit_differences`, with those of the definition, which bear on every unit."""
    shared = _of_definition(old, layout)
    return {key: own + shared for key, own in unit_differences(old, layout).items()}


def with_identities(manifest: Manifest, layout: Layout) -> Manifest:
    """With the layout's routes and identities, so that a doubt is settled once."""
    renewed = {unit.key: as_stored(unit.identity) for unit in layout.units}
    for key, found in unit_differences(manifest, layout).items():
        if any(each.severity == Severity.UNSEEDED for each in found):
            renewed[key] = with_note(renewed[key], unseeded=True)
    routes = {unit.key: unit.route for unit in layout.units}
    units = [
        replace(
            each,
            identity=renewed.get(each.key, each.identity),
            route=routes.get(each.key, each.route),
        )
        for each in manifest.units
    ]
    return replace(manifest, units=units, definition=as_stored(layout.definition))


def as_stored(value: Any) -> Any:
    return json.loads(json.dumps(value))


def _label(unit: Unit) -> str:
    return f"{unit.axis or 'dataset'} {unit.name!r}"


def _conflicts(found: Iterable[Difference]) -> list[str]:
    return [each.text for each in found if each.severity == Severity.CONFLICT]


def _differences(old: Manifest, where: str, stored: Any, asked: Any) -> list[Difference]:
    comparison = Comparison(old.definition.get("seed", 0), old.versions)
    return list(comparison.differences(where, stored, as_stored(asked)))


def _of_definition(old: Manifest, layout: Layout) -> list[Difference]:
    return _differences(old, "", old.definition, layout.definition)


def _of_parts(old: Manifest, layout: Layout) -> Iterator[Difference]:
    for name, identity in layout.series.items():
        if name in old.series:
            where = f"table {name!r}" if name else "universe"
            yield from _differences(old, where, old.series[name], identity)
    for found in unit_differences(old, layout).values():
        yield from found
    for name, facts in layout.facts.items():
        for series in facts.keys() & old.facts.get(name, {}).keys():
            where = f"{name} of table {series!r}" if series else name
            yield from _differences(old, where, old.facts[name][series], facts[series])
    for dim, labels in layout.dims.items():
        if dim in old.dims and isinstance(labels, Sequence):
            yield from _differences(old, dim, old.dims[dim], list(labels))
    for axis in {unit.axis for unit in old.units} & {unit.axis for unit in layout.units}:
        stored, asked = (
            {variable.name: list(variable.dims) for variable in variables if variable.axis == axis}
            for variables in (old.variables, layout.variables)
        )
        stored = {name: asked[name] for name in layout.addable if name in asked} | stored
        yield from _differences(old, "variable", stored, asked)

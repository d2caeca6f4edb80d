"""The layout that holds what several stores do, unless they conflict."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.identity import Comparison, Difference, Severity, with_note, without_notes
from metadask.store.conflicts import difference_lines
from metadask.store.inputs import InputStore
from metadask.store.layout import Layout, Unit
from metadask.store.manifest import Manifest

# The dimensions whose labels may differ, and the key under which a definition describes them.
_DESCRIBED_IN = {"scorer": "scoring", "feature": "measures"}
_SORTED = "scorer"

_FOR_PARTS = "`metadask drop` copies a store without a classifier or a table."
_FOR_ROUTES = "A store of release 1, or one made with accelerate=False, has the ordinary route. "

_Versions = list[tuple[InputStore, Any]]
"""One thing as each store has it."""


def union(inputs: Sequence[InputStore]) -> Layout:
    """Units stand in the order of the stores."""
    return _Union(inputs).layout()


class _Union:
    def __init__(self, inputs: Sequence[InputStore]) -> None:
        self._inputs, self._manifests = inputs, [each.manifest for each in inputs]
        self._found: list[Difference] = []
        self._has_other_routes = False

    def layout(self) -> Layout:
        kind = self._agreed("kind of study", [(each, each.manifest.kind) for each in self._inputs])
        self._refuse("Only stores of one kind can be merged.")
        dims = {dim: self._dim(dim, found) for dim, found in self._by_key(attrgetter("dims"))}
        definition = self._definition(dims)
        self._refuse("These settings bear on every cell, so the results cannot share a store.")
        series = self._by_key(attrgetter("series"))
        units = self._by_key(lambda manifest: {unit.key: unit for unit in manifest.units})
        variables = self._by_key(lambda manifest: {each.name: each for each in manifest.variables})
        layout = Layout(
            kind=kind,
            definition=definition,
            series={name: self._agreed(_table(name), found) for name, found in series},
            draws={name: max(_values(found)) for name, found in self._by_key(attrgetter("draws"))},
            sizes=sorted({size for manifest in self._manifests for size in manifest.sizes}),
            units=[self._unit(found) for _, found in units],
            variables=[found[0][1] for _, found in variables],
            status_names={a: found[0][1] for a, found in self._by_key(attrgetter("status_names"))},
            repeats=max(manifest.repeats for manifest in self._manifests),
            dims=dims,
            facts={name: self._facts(name) for name, _ in self._by_key(attrgetter("facts"))},
        )
        self._refuse(_FOR_ROUTES * self._has_other_routes + _FOR_PARTS)
        return layout

    def _by_key(self, part: Callable[[Manifest], Mapping[Any, Any]]) -> list[tuple[Any, _Versions]]:
        found = defaultdict(list)
        for each in self._inputs:
            for key, value in part(each.manifest).items():
                found[key].append((each, value))
        return list(found.items())

    def _dim(self, dim: str, found: _Versions) -> Sequence[str] | int:
        if isinstance(found[0][1], int):
            return max(_values(found))
        if dim not in _DESCRIBED_IN:
            return self._agreed(dim, found)
        labels = list(dict.fromkeys(label for own in _values(found) for label in own))
        return sorted(labels) if dim == _SORTED else labels

    def _definition(self, dims: Mapping[str, Any]) -> dict[str, Any]:
        described = {key: dims[dim] for dim, key in _DESCRIBED_IN.items() if dim in dims}
        definition = {}
        for key, found in self._by_key(attrgetter("definition")):
            if key not in described:
                everywhere = [(each, each.manifest.definition.get(key)) for each in self._inputs]
                definition[key] = self._agreed(key, everywhere)
                continue
            definition[key] = {
                label: self._agreed(
                    f"{key} {label}", [(s, d[label]) for s, d in found if label in d]
                )
                for label in described[key]
            }
        return definition

    def _facts(self, name: str) -> dict[str, Any]:
        by_series = self._by_key(lambda manifest: manifest.facts.get(name, {}))
        return {key: self._agreed(f"{name} of {_table(key)}", found) for key, found in by_series}

    def _unit(self, found: _Versions) -> Unit:
        first, before = found[0][1], len(self._found)
        where = f"{first.axis or 'dataset'} {first.name!r}"
        identity = self._agreed(where, [(store, unit.identity) for store, unit in found])
        if any(each.severity == Severity.UNSEEDED for each in self._found[before:]):
            identity = with_note(identity, unseeded=True)
        route = max(unit.route for unit in _values(found))
        if route and first.base == first.name:
            routes = [(store, _route(unit)) for store, unit in found]
            self._agreed(f"{where} route", routes)
            self._has_other_routes |= len(set(_values(routes))) > 1
        return replace(first, identity=identity, route=route)

    def _agreed(self, where: str, found: _Versions) -> Any:
        """An identity with notes if there is one, as release 1 recorded less."""
        (holder, kept), *others = sorted(found, key=lambda each: without_notes(each[1]) == each[1])
        for store, value in others:
            seed, sides = store.manifest.definition.get("seed", 0), (str(store), str(holder))
            comparison = Comparison(seed, store.manifest.versions, sides)
            self._found += comparison.differences(where, value, kept)
        return kept

    def _refuse(self, advice: str) -> None:
        found = [each for each in self._found if each.severity == Severity.CONFLICT]
        if not found:
            found = [each for each in self._found if each.severity >= Severity.DOUBT]
            advice = (
                "That may or may not change the results. Run each store's study on it again, with "
                "the same code and libraries: a run recomputes some cells, and records that they "
                "still hold."
            )
        if found:
            lines = difference_lines([each.text for each in found])
            raise MetadaskError(f"The stores conflict:{lines}\n{advice}")


def _values(found: _Versions) -> Iterable[Any]:
    return (value for _, value in found)


def _table(series: str) -> str:
    return f"table {series!r}" if series else "universe"


def _route(unit: Unit) -> str:
    """Release 1 recorded none, and compiled only metadask's own code."""
    return unit.route or ("ordinary" if unit.lane else "compiled")

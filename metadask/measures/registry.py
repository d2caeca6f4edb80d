"""The built-in measures, by name and by group."""

from collections.abc import Iterable

from metadask.common.errors import MetadaskError
from metadask.common.names import look_up, unknown_name
from metadask.measures import errors, geometry, information, simple, statistical, tree
from metadask.measures.base import Measure

MEASURES: dict[str, Measure] = {
    measure.name: measure
    for module in (simple, geometry, statistical, information, tree, errors)
    for measure in module.MEASURES
}


def groups() -> dict[str, list[str]]:
    """The names of the built-in measures in each group."""
    found: dict[str, list[str]] = {}
    for measure in MEASURES.values():
        found.setdefault(measure.group, []).append(measure.name)
    return found


def names(group: str | None = None) -> list[str]:
    """The names of the built-in measures, or of those in one `group`."""
    return list(MEASURES) if group is None else look_up("group of measures", group, groups())


def resolve(specs: str | Measure | Iterable[str | Measure]) -> list[Measure]:
    """The measures behind names, group names, ``"all"`` and `Measure` objects, each once."""
    found: dict[str, Measure] = {}
    for spec in [specs] if isinstance(specs, str | Measure) else specs:
        for measure in _expand(spec):
            if found.setdefault(measure.name, measure) != measure:
                raise MetadaskError(f"Two different measures are named {measure.name!r}.")
    return list(found.values())


def _expand(spec: object) -> list[Measure]:
    if isinstance(spec, Measure):
        return [spec]
    if not isinstance(spec, str):
        raise MetadaskError(
            f"A measure is a name, a group's name or a function f(X, y), not {spec!r}."
        )
    if spec in MEASURES:
        return [MEASURES[spec]]
    members = [measure for measure in MEASURES.values() if spec in (measure.group, "all")]
    if not members:
        raise unknown_name("measure", spec, [*groups(), "all", *MEASURES])
    return members

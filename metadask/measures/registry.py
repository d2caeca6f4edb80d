"""The built-in measures, by name and by group."""

from collections.abc import Iterable, Mapping
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.names import as_list, look_up
from metadask.measures import errors, geometry, information, simple, statistical, tree
from metadask.measures.base import Measure, Own

MEASURES: dict[str, Measure] = {
    measure.name: measure
    for module in (simple, geometry, statistical, information, tree, errors)
    for measure in module.MEASURES
}


_GROUPS = {
    group: [measure for measure in MEASURES.values() if measure.group == group]
    for group in dict.fromkeys(measure.group for measure in MEASURES.values())
}
_BY_SPEC = {
    **_GROUPS,
    "all": list(MEASURES.values()),
    **{name: [measure] for name, measure in MEASURES.items()},
}


def groups() -> dict[str, list[str]]:
    """The names of the built-in measures in each group.

    Examples
    --------
    >>> md.measures.groups()["tree"][:2]
    ['tree_leaves', 'tree_leaves_per_row']
    """
    return {group: [measure.name for measure in members] for group, members in _GROUPS.items()}


def names(group: str | None = None) -> list[str]:
    """The names of the built-in measures, or of those in one `group`.

    Examples
    --------
    >>> md.measures.names("complexity")[:3]
    ['F1', 'F1v', 'F2']
    """
    return list(MEASURES) if group is None else look_up("group of measures", group, groups())


def resolve(specs: str | Measure | Iterable[str | Measure]) -> list[Measure]:
    """The measures behind names, group names, ``"all"`` and `Measure` objects, each once."""
    found: dict[str, Measure] = {}
    for spec in as_list(specs):
        for measure in _expand(spec):
            known = found.setdefault(measure.name, measure)
            if known is not measure and known != measure:
                raise MetadaskError(
                    f"Two different measures are named {measure.name!r}. Name your own with a "
                    "dict: {name: f}."
                )
    return list(found.values())


def resolve_with_own(specs: Any) -> list[Measure | Own]:
    """Like `resolve`, but functions ``f(X, y)`` and dicts of them are taken too, in their order."""
    if specs is None:
        return []
    found: list[Measure | Own] = []
    built_in: list[Measure] = []
    for spec in [specs] if isinstance(specs, Mapping) else as_list(specs):
        if isinstance(spec, Mapping):
            if not all(map(callable, spec.values())):
                raise MetadaskError("A dict of measures holds functions: {name: f(X, y)}.")
            found += [Own(str(name), function) for name, function in spec.items()]
        elif callable(spec):
            found.append(Own(getattr(spec, "__name__", type(spec).__name__), spec))
        else:
            n_known, built_in = len(built_in), resolve([*built_in, spec])
            found += built_in[n_known:]
    return found


def _expand(spec: object) -> list[Measure]:
    if isinstance(spec, Measure):
        return [spec]
    if not isinstance(spec, str):
        raise MetadaskError(
            f"A measure is a name, a group's name or a function f(X, y), not {spec!r}."
        )
    return look_up("measure", spec, _BY_SPEC)

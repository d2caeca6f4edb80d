"""Finding things by name, with the nearest valid name for a misspelt one."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

from metadask.common.errors import MetadaskError

T = TypeVar("T")

_MOST_LISTED = 25


def unknown_name(kind: str, name: object, valid: Iterable[object]) -> MetadaskError:
    """The error for a `kind` of thing ("classifier", "column") that has no such name."""
    names = [str(candidate) for candidate in valid]
    by_folded = {candidate.casefold(): candidate for candidate in names}
    close = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    hint = f" Did you mean {by_folded[close[0]]!r}?" if close else ""
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    choices = f" Choose from {', '.join(names[:_MOST_LISTED])}{more}." if names else ""
    return MetadaskError(f"Unknown {kind} {name!r}.{hint}{choices}")


def look_up(kind: str, name: str, registry: Mapping[str, T]) -> T:
    if name not in registry:
        raise unknown_name(kind, name, registry)
    return registry[name]


def as_list(specs: Any) -> list[Any]:
    """Several things or one. A forest or a pipeline can be iterated, and is still one."""
    is_one = isinstance(specs, str) or hasattr(specs, "fit") or not isinstance(specs, Iterable)
    return [specs] if is_one else list(specs)


def class_name(spec: Any) -> str:
    return type(spec).__name__


def by_name(kind: str, specs: Any, name_of: Callable[[Any], str] = class_name) -> dict[str, Any]:
    """What a user passed as one name or object, as a list of them, or as ``{name: either}``."""
    if isinstance(specs, Mapping):
        pairs = [(str(name), spec) for name, spec in specs.items()]
    else:
        pairs = [(s if isinstance(s, str) else name_of(s), s) for s in as_list(specs)]
    if not pairs:
        raise MetadaskError(f"Give at least one {kind}.")
    found: dict[str, Any] = {}
    for name, spec in pairs:
        if name in found:
            raise MetadaskError(
                f"Two {kind}s are named {name!r}. Pass a dict to give each its own name."
            )
        found[name] = spec
    return found

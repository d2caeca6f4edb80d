"""Finding things by name, with the nearest valid name for a misspelt one."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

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

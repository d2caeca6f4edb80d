"""The reserved keys of an identity. They are stored, and release 1 wrote none of them."""

from collections.abc import Mapping
from typing import Any

CONTENTS = "(contents)"
"""What an object holds that its public attributes do not show."""

LABEL = "(label)"
"""The text that stands for a function or a scorer, which needs a mapping only for its notes."""

NOTES = "(notes)"
"""A mapping with some of these:

set, unset : the parameters that differ from their defaults, and those that do not
package : the installed package that defines a class or a function
code : a digest of the user's own code, and of state that may or may not affect results
settings : what identifies a thing with a `LABEL` better than that does
unseeded : some stored cells came from a `random_state` that release 1 left open
"""


def with_note(identity: Mapping[str, Any], **notes: Any) -> dict[str, Any]:
    return {**identity, NOTES: {**identity.get(NOTES, {}), **notes}}


def without_notes(identity: Any) -> Any:
    """The identity as results show it."""
    if isinstance(identity, list):
        return [without_notes(item) for item in identity]
    if not isinstance(identity, Mapping):
        return identity
    if LABEL in identity:
        return identity[LABEL]
    return {key: without_notes(item) for key, item in identity.items() if key != NOTES}

"""Small pieces of messages."""

from collections.abc import Iterable
from typing import Any

_MOST_LISTED = 5
_LONGEST_QUOTE = 60


def printable(text: str) -> str:
    """A name from a file must not reach a terminal as an escape sequence."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def quoted(value: Any) -> str:
    text = str(value)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def listed(values: Iterable[Any], last: str = ", ") -> str:
    """The first few values, quoted, and how many more there are. `last` precedes the final one."""
    every = list(values)
    shown = list(map(quoted, every[:_MOST_LISTED]))
    if len(every) > _MOST_LISTED:
        return f"{', '.join(shown)} and {len(every) - _MOST_LISTED:,} more"
    return ", ".join([*shown[:-2], last.join(shown[-2:])])


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def option(name: str) -> str:
    """An option of reading, as the command line and as Python spell it."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"

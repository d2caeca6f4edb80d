"""The guards' findings, as the advice of `select` and the verdict of `fit` both show them."""

import re
from collections.abc import Sequence
from textwrap import fill
from typing import Any

from metadask.common.wording import printable
from metadask.tables.guards import Caution

CHECK_FIRST, WATCH_FOR = "Check this before you rely on any figure:", "Watch for this:"
_OPTION = re.compile(r"--[a-z-]+ ('[^']*'|\S+)")


def wrapped(text: str, first: str = "", later: str = "") -> str:
    options: Any = {"break_on_hyphens": False, "break_long_words": False}
    # An option stays on one line with its value, so that it can be copied.
    glued = _OPTION.sub(lambda match: match[0].replace(" ", "\0"), printable(text))
    lines = fill(glued, 88, initial_indent=first, subsequent_indent=later, **options)
    return lines.replace("\0", " ")


def are_flattering(cautions: Sequence[Caution]) -> bool:
    return any(each.flatters for each in cautions)


def among_cautions(paragraphs: list[str], cautions: Sequence[Caution]) -> list[str]:
    """Cautions that undermine the paragraphs go before them, and the others after."""
    first = _listed(CHECK_FIRST, [each for each in cautions if each.flatters])
    last = _listed(WATCH_FOR, [each for each in cautions if not each.flatters])
    return [*first, *paragraphs, *last]


def _listed(heading: str, cautions: list[Caution]) -> list[str]:
    items = [
        f"{wrapped(each.problem, '- ', '  ')}\n{wrapped(each.on_command_line, '  ', '  ')}"
        for each in cautions
    ]
    return ["\n".join([heading, *items])] if items else []


def caution_records(cautions: Sequence[Caution]) -> list[dict[str, Any]]:
    return [
        {"kind": each.kind, "columns": each.columns, "message": each.text(command_line=True)}
        for each in cautions
    ]

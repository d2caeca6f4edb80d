"""What a guard found, and how to mend it in Python or on the command line."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from metadask.common.errors import MetadaskWarning

SUBJECTS, NEAR_DUPLICATES, LEAK = "subjects", "near_duplicates", "leak"
IDENTIFIER, DRIFT, RARE_CLASS = "identifier", "drift", "rare_class"


class CautionWarning(MetadaskWarning):
    """A `Caution`, as an estimator gives it."""


@dataclass(frozen=True)
class Caution:
    """`columns` are those to group by or to leave out, if any are known."""

    kind: str
    columns: Sequence[str]
    problem: str
    in_python: str
    on_command_line: str

    @property
    def flatters(self) -> bool:
        """Whether new rows will probably fare worse than the estimates say."""
        return self.kind in (SUBJECTS, NEAR_DUPLICATES, LEAK, DRIFT)

    def text(self, *, command_line: bool = False) -> str:
        return f"{self.problem} {self.on_command_line if command_line else self.in_python}"


def flag(name: str, columns: Sequence[str]) -> str:
    """An option with its columns, ready to paste into a shell."""
    if len(columns) > 5:
        return f"--{name}"
    return " ".join(f"--{name} {shlex.quote(column)}" for column in columns)

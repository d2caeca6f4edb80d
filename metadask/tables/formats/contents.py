"""What every file format is told, and what it hands back."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.common.wording import listed, option

Values: TypeAlias = np.ndarray | pd.Categorical

# Asked of the target column: numbers if every cell is one, else categories.
LABELS = "labels"

_MISSING = {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<null>", "<NA>", "#N/A"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class ReadOptions:
    """The options that settle an ambiguous file; `read_table` describes each."""

    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    sheet: str | int | None = None
    missing: Collection[str] = ()
    not_missing: Collection[str] = ()
    categorical: Collection[str | int] = ()
    date_format: str | None = None
    # Old stores and models need the cells that they were made from. So a rule that changes what a
    # file gives must leave the former result under this switch.
    release_1: bool = False

    @classmethod
    def named(cls, given: dict[str, Any]) -> "ReadOptions":
        valid = [each.name for each in fields(cls)]
        for name in given.keys() - valid:
            raise unknown_name("option", name, valid)
        return cls(**given)

    def __post_init__(self) -> None:
        self.missing = [str(text).strip() for text in as_list(self.missing)]
        self.not_missing = [str(text).strip() for text in as_list(self.not_missing)]
        self.categorical = as_list(self.categorical)
        for name in ("encoding", "sep", "date_format"):
            if not isinstance(value := getattr(self, name), str | None):
                raise MetadaskError(f"{option(name)} must be text, not {value!r}.")
        if self.sep is not None:
            self.sep = _SEPARATOR_NAMES.get(self.sep, self.sep)
            if len(self.sep) != 1 or not self.sep.isascii() or self.sep in '\r\n"':
                raise MetadaskError(f"{option('sep')} must be one character, 'tab' or 'space'.")
        if self.decimal not in (None, ".", ","):
            raise MetadaskError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}.")
        if not isinstance(self.header, bool | None):
            raise MetadaskError(f"header must be True or False, not {self.header!r}.")
        for name in ("skip_rows", "skip_footer"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least=0)

    @property
    def missing_spellings(self) -> list[str]:
        # Among fractions, a code such as -999 is saved as -999.0.
        codes = [text for text in self.missing if text.lstrip("-").isdecimal()]
        endings = [] if self.release_1 else [mark + "0" * n for mark in ".," for n in (1, 2)]
        padded = [code + ending for code in codes for ending in endings]
        return sorted(_MISSING.union(self.missing, padded).difference(self.not_missing))


@dataclass
class Contents:
    """A parsed file. Columns are typed on demand, so one that is dropped can cause no error.

    Attributes
    ----------
    column : callable
        ``column(position, kind)`` gives float64, datetime64 or categories. A `kind` of None
        leaves the choice to the file.
    format : str
        What was recognised, in words.
    outputs : list of str
        The targets that the file declares.
    unused : list of str
        The columns that the file declares to be no features.
    hint : str
        What may explain an error about the columns, such as that the workbook has other sheets.
    """

    names: list[str]
    column: Callable[[int, str | None], Values]
    format: str
    has_header: bool = True
    outputs: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    hint: str = ""


@contextmanager
def hinting(hint: str) -> Iterator[None]:
    """Put the `hint`, if there is one, after any error."""
    try:
        yield
    except MetadaskError as error:
        if not hint:
            raise
        raise MetadaskError(f"{error} {hint}") from error


def as_list(value: Any) -> list[Any]:
    """None as no items, and a lone name or number as one."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def distinct_names(names: list[str], notes: list[str]) -> list[str]:
    """The names, with its position for an unnamed column and a number after a repeat."""
    wanted = [name or str(position) for position, name in enumerate(names)]
    taken, uses, result, renamed = set(wanted), dict.fromkeys(wanted, 0), [], []
    for name in wanted:
        unique = name
        while uses[name] and unique in taken:
            uses[name] += 1
            unique = f"{name}.{uses[name]}"
        if unique != name:
            renamed.append(unique)
        uses[name] = uses[name] or 1
        taken.add(unique)
        result.append(unique)
    if renamed:
        notes.append(f"Columns that repeat a name were renamed {listed(renamed)}.")
    return result

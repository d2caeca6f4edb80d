"""What a study found, in a form that a terminal, a notebook, a page and LaTeX can all show."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from metadask.common.errors import MetadaskError, MetadaskWarning
from metadask.common.wording import printable
from metadask.report.html import render
from metadask.report.text import table_text
from metadask.store import StoreDamagedError

_LINE = 100
_MOST_LISTED = 6


@dataclass(repr=False)
class Summary:
    """Print it, or leave it as the last line of a notebook's cell.

    Attributes
    ----------
    title : str
    findings : sentences, the main one first
    tables : DataFrames by caption, with intervals as text
    pictures : by caption, functions that draw a plot
    notes : how to read the tables, and what was left out
    """

    title: str
    findings: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    pictures: dict[str, Callable[[], Axes]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_table(self, caption: str, table: pd.DataFrame) -> None:
        """What all rows have in common moves to the caption, which keeps the table narrow."""
        index = table.index
        same = [name for name in index.names[:-1] if len(index.unique(name)) == 1]
        common = ", ".join(f"{name} = {index.unique(name)[0]}" for name in same)
        self.tables[f"{caption} ({common})" if same else caption] = table.droplevel(same)

    def __repr__(self) -> str:
        tables = [f"{printable(name)}\n{table_text(each)}" for name, each in self.tables.items()]
        parts = [_lines([self.title]), _lines(self.findings), *tables, _lines(self.notes)]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        return render("summary.html", summary=self)


@contextmanager
def optional(summary: Summary, part: str) -> Iterator[None]:
    """What these results are too few for, and any warning about them, becomes a note."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MetadaskWarning)
        try:
            yield
        except StoreDamagedError:
            raise
        except MetadaskError as reason:
            summary.notes.append(f"{part}: not shown. {reason}")
    summary.notes[:] = dict.fromkeys([*summary.notes, *(str(each.message) for each in caught)])


def listed(items: Iterable[Any]) -> str:
    """As "a, b and c"."""
    names = [str(item) for item in items]
    if len(names) > _MOST_LISTED:
        names[_MOST_LISTED - 1 :] = [f"{len(names) - _MOST_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _lines(sentences: list[str]) -> str:
    return "\n".join(fill(printable(sentence), _LINE) for sentence in sentences)

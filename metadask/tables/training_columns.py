"""What a model remembers of its training table's columns, to find and read them in new rows.

These rules hold for new rows, from a file or in Python:

- Columns are matched by name, in any order or case, and further ones are ignored. Numbers such as
  wavelengths count as names. Without names they go by position, even in a file of one row.
- ``OSLO`` for ``Oslo``, or ``1.0`` for ``1``, is the category as training spelt it.
- A category that training never saw matches no indicator, with a warning.
- A gap takes the training mean, even where training had none.
- A file with a word where numbers or dates belong is refused, unless the word is listed under
  ``missing``. In Python such a word is missing, with a warning, unless most of the column is such
  words.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError, warn
from metadask.common.wording import listed
from metadask.tables.cells.spellings import Names
from metadask.tables.columns import as_frame, column_kinds, label
from metadask.tables.in_memory import as_trained, report, typed_text
from metadask.tables.preprocessing.coding import Coded, code_frame


@dataclass(frozen=True, eq=False)
class TrainingColumns:
    """`header` is as the table had it. `examples` are of text that was read as numbers or dates."""

    header: pd.Index
    kinds: list[str]
    categories: list[list[str]]
    examples: dict[int, list[str]]

    @classmethod
    def learnt(cls, frame: pd.DataFrame, notes: list[str]) -> tuple[Self, Coded, pd.DataFrame]:
        """The columns, the table's coding, and the table with its text read."""
        _check_names(frame.columns)
        typed, examples = typed_text(frame, notes)
        kinds = column_kinds(typed)
        coded, categories = code_frame(typed, kinds)
        return cls(frame.columns, kinds, categories, examples), coded, typed

    @classmethod
    def coding(cls, frame: pd.DataFrame) -> tuple[Self, Coded]:
        notes: list[str] = []
        columns, coded, _ = cls.learnt(frame, notes)
        report(notes)
        return columns, coded

    @property
    def names(self) -> np.ndarray | None:
        """None unless they are all text, as for scikit-learn's `feature_names_in_`."""
        return np.array(self.header, dtype=object) if _is_text(self.header) else None

    def matched(self, frame: pd.DataFrame, owner: str) -> pd.DataFrame:
        """Just these columns, in order. They are found by name where both tables have names."""
        if frame.columns.equals(self.header):
            return frame
        _check_names(frame.columns)
        places = self._places(frame.columns)
        if places is not None:
            return frame.iloc[:, places].set_axis(self.header, axis=1)
        if frame.shape[1] != len(self.kinds):
            raise MetadaskError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(self.kinds)} "
                "features as input."
            )
        return frame

    def _places(self, header: pd.Index) -> list[int] | None:
        """None if the columns go by position."""
        if _is_positions(header) and len(header) == len(self.header):
            return None
        finder = Names(list(map(label, header)))
        found = [finder.named(label(name)) for name in self.header]
        places = [place for place in found if place is not None]
        is_unnamed = _is_positions(header) or _is_positions(self.header)
        if len(set(places)) == len(found) and (len(header) == len(found) or not is_unnamed):
            return places
        if is_unnamed:
            return None
        absent = [name for name, p in zip(self.header, found, strict=True) if p is None]
        lack = f"X lacks columns that it had in training: {listed(absent or self.header)}."
        if len(header) != len(found) or (_is_text(header) and _is_text(self.header)):
            raise MetadaskError(lack)
        warn(f"{lack} Its columns were taken in their order.")
        return None

    def code(self, X: Any) -> Coded:
        """`X` must be `matched`."""
        notes: list[str] = []
        frame = as_trained(as_frame(X), self.kinds, self.categories, self.examples, notes)
        report(notes)
        return code_frame(frame, self.kinds, self.categories)[0]


def _is_text(header: pd.Index) -> bool:
    return header.inferred_type == "string"


def _is_positions(header: pd.Index) -> bool:
    return header.equals(pd.RangeIndex(len(header)))


def _check_names(header: pd.Index) -> None:
    if _is_text(header) and not header.is_unique:
        repeats = header[header.duplicated()].unique()
        raise MetadaskError(f"X has several columns named {listed(repeats)}; rename them.")

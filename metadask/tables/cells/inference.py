"""Deciding whether a column of text holds numbers, dates or categories."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, listed, option, quoted
from metadask.tables.cells.dates import written_dates
from metadask.tables.cells.numerals import evident_mark, plain_numbers, written_numbers
from metadask.tables.cells.times import written_times
from metadask.tables.columns import CATEGORY, DATE, NUMBER
from metadask.tables.formats.contents import LABELS, ReadOptions, Values

# Among numbers or dates these mean missing, in any case. Elsewhere they may be categories.
_NO_VALUE = ["-", "--", ".", "\u2013", "\u2014", "\\n", "n.a.", "n/a", "na", "nan", "nat", "null"]
_NO_VALUE += ["none", "missing"]
_PADDING = " \t\n\0\xa0\u2007\u202f\u3000\u200b\ufeff"
_SAMPLE, _SAMPLE_CELLS = 50, 2000
_FEW_VALUES = 10


class Distinct(NamedTuple):
    """A column as its different texts and, for each cell, a place among them or -1."""

    texts: pa.Array
    codes: np.ndarray

    @classmethod
    def of(cls, cells: pa.ChunkedArray) -> "Distinct":
        encoded = pc.dictionary_encode(cells).combine_chunks()
        return cls(encoded.dictionary, pc.fill_null(encoded.indices, -1).to_numpy())

    def respelt(self, texts: pa.Array) -> "Distinct":
        """The column with each text replaced by one of `texts`, or by missing for a null."""
        merged = Distinct.of(pa.chunked_array([texts]))
        return Distinct(merged.texts, np.append(merged.codes, -1)[self.codes])

    def without(self, unwanted: pa.Array) -> "Distinct":
        if not pc.any(unwanted).as_py():
            return self
        return self.respelt(pc.if_else(unwanted, None, self.texts))

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One of `values`, which are numbers or dates, for each cell."""
        return np.append(values, np.array([None], values.dtype))[self.codes]

    def categorical(self) -> pd.Categorical:
        order = pc.sort_indices(self.texts).to_numpy()
        ranks = np.append(np.argsort(order), -1)
        labels = pd.Index(self.texts.take(order), dtype="str")
        return pd.Categorical.from_codes(ranks[self.codes], labels, validate=False)


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(_PADDING).replace("\xa0", " "))


def folded(text: str) -> str:
    """What is left of a name or a label when case, width and a final stop do not count."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


class Typist:
    """Types the columns of one file, and notes every doubtful cell."""

    def __init__(self, options: ReadOptions, notes: list[str], sample: list[list[str]]) -> None:
        """`sample` holds the first rows, all of one width."""
        self.options, self.notes, self.sample = options, notes, sample
        self.missing = pa.array(options.missing_spellings, pa.string())
        no_value = set(_NO_VALUE) - {text.lower() for text in options.not_missing}
        self.no_value = pa.array(sorted(no_value), pa.string())
        texts = [clean(cell) for row in sample[:_SAMPLE] for cell in row[:_SAMPLE]]
        self.mark = options.decimal or evident_mark(pa.array(texts, pa.string()))

    def plainly_numeric(self) -> list[int]:
        """The columns that begin with nothing but plain numbers."""
        if self.options.date_format or not self.sample:
            return []
        plain = re.compile(rf"-?[0-9]*[{self.mark or '.'}]?[0-9]+([eE][-+]?[0-9]+)?")
        missing = set(self.options.missing_spellings)
        rows = self.sample[: 2 + _SAMPLE_CELLS // len(self.sample[0])]
        columns = (set(cells) - missing for cells in zip(*rows, strict=True))
        return [p for p, cells in enumerate(columns) if cells and all(map(plain.fullmatch, cells))]

    def typed(self, name: str, cells: pa.ChunkedArray, kind: str | None) -> Values:
        if kind in (None, NUMBER, LABELS) and (numbers := self.plain(cells)) is not None:
            return numbers
        column = self._distinct(cells)
        if kind == CATEGORY:
            return column.categorical()
        filled = column.without(pc.is_in(pc.utf8_lower(column.texts), self.no_value))
        values = self._values(name, filled, kind)
        if kind in (NUMBER, DATE):
            self._refuse_strays(name, filled, pd.isna(values), kind)
            return filled.spread(values)
        has_words = len(filled.texts) < len(column.texts) or pd.isna(values).any()
        if (kind == LABELS and has_words) or not self._accepts_strays(name, filled, values):
            return self._categories(name, column)
        return filled.spread(values)

    def _distinct(self, cells: pa.ChunkedArray) -> Distinct:
        column = Distinct.of(cells)
        texts = pc.utf8_trim(column.texts, _PADDING)
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
            texts = pa.array([clean(text) for text in texts.to_pylist()])
        if not texts.equals(column.texts):
            column = column.respelt(texts)
        return column.without(pc.is_in(column.texts, self.missing))

    def plain(self, cells: pa.ChunkedArray) -> np.ndarray | None:
        # Failing is slow, so a long column is first tried on a few cells.
        is_long = len(cells) > _SAMPLE_CELLS
        if self.options.date_format or (is_long and self.plain(cells[:_SAMPLE]) is None):
            return None
        if _is_padded(cells):
            cells = pc.ascii_trim_whitespace(cells)
            cells = pc.if_else(pc.is_in(cells, self.missing), None, cells)
        return plain_numbers(cells, self.mark)

    def _values(self, name: str, column: Distinct, kind: str | None) -> np.ndarray:
        """The column's texts as dates or else numbers, with NaT or NaN for the rest."""
        if len(column.texts) and kind != NUMBER:
            texts = pd.Index(column.texts, dtype="str")
            if (dates := written_dates(name, texts, self.options.date_format)) is not None:
                return dates
        if kind == DATE:
            return np.full(len(column.texts), np.datetime64("NaT", "us"))
        may_be_times = kind != LABELS and not self.options.release_1
        if may_be_times and (days := written_times(column.texts)) is not None:
            self.notes.append(
                f"Column {quoted(name)} holds times or durations, which were read as days: 6:00 is "
                f"0.25. Keep them as text with {option('categorical')}."
            )
            return days
        if kind == NUMBER:
            truths = pc.index_in(pc.utf8_lower(column.texts), pa.array(["false", "true"]))
            if truths.null_count == 0:
                return truths.to_numpy().astype(np.float64)
        if not pc.any(pc.match_substring_regex(column.texts, r"\p{Nd}")).as_py():
            return np.full(len(column.texts), np.nan)
        return written_numbers(name, column.texts, self.options.decimal, self.mark)

    def _refuse_strays(self, name: str, column: Distinct, stray: np.ndarray, kind: str) -> None:
        if stray.any():
            raise MetadaskError(
                f"Column {quoted(name)} should hold {kind}s, but has {_strays(column, stray)}. "
                f"Mend the file, or list such text under {option('missing')}."
            )

    def _accepts_strays(self, name: str, column: Distinct, values: np.ndarray) -> bool:
        """Whether the column counts as numbers or dates although some cells may be neither."""
        stray, counts = pd.isna(values), column.counts()
        n_stray, n_good = counts[stray].sum(), counts[~stray].sum()
        if n_stray == 0 or n_good == 0:
            return n_good > 0
        is_date = values.dtype.kind == "M"
        # A few whole numbers beside a word, as in 1, 2, 3, "more", are categories.
        is_scale = is_date or (~stray).sum() > _FEW_VALUES or (values[~stray] % 1 > 0).any()
        accepted = n_stray <= max(n_good >= 2, n_good // (4 if is_scale else 100))
        mixture = f"Column {quoted(name)} has {_strays(column, stray)} among its "
        mixture += "dates" if is_date else "numbers"
        if accepted:
            self.notes.append(
                f"{mixture}; read as missing. Confirm that with {option('missing')}, or keep the "
                f"column as text with {option('categorical')}."
            )
        elif is_scale or n_good >= n_stray:
            self.notes.append(
                f"{mixture}, so it was read as categories. Confirm that with "
                f"{option('categorical')}, or list the text under {option('missing')}."
            )
        return bool(accepted)

    def _categories(self, name: str, column: Distinct) -> pd.Categorical:
        spellings: dict[str, str] = {}
        for text in column.texts[:1000].to_pylist():
            if (first := spellings.setdefault(folded(text), text)) != text and len(text) > 1:
                self.notes.append(
                    f"Column {quoted(name)} has both {quoted(first)} and {quoted(text)}, which "
                    "differ only in case or spelling. They were kept apart."
                )
                break
        return column.categorical()


def _is_padded(cells: pa.ChunkedArray) -> bool:
    return any(text and text != text.strip() for text in cells[:2].to_pylist())


def _strays(column: Distinct, stray: np.ndarray) -> str:
    in_rows = np.flatnonzero(np.append(stray, False)[column.codes])
    return (
        f"{listed(column.texts.filter(stray).to_pylist())} "
        f"({counted(len(in_rows), 'cell')}, first in data row {in_rows[0] + 1:,})"
    )

"""Deciding whether a column of text holds numbers, dates or categories."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, listed, option, quoted
from metadask.tables.cells.dates import from_day_numbers, written_dates
from metadask.tables.cells.measurements import Measurements, is_scale, measurements
from metadask.tables.cells.numerals import evident_mark, plain_numbers, written_numbers
from metadask.tables.cells.spellings import PADDING, clean, near_twins
from metadask.tables.cells.times import written_times
from metadask.tables.columns import CATEGORY, DATE, NUMBER
from metadask.tables.formats.contents import LABELS, ReadOptions, Values

# Among numbers or dates these mean missing, in any case. Elsewhere they may be categories.
_NO_VALUE = ["-", "--", ".", "\u2013", "\u2014", "\\n", "n.a.", "n/a", "na", "nan", "nat", "null"]
_NO_VALUE += ["none", "missing"]
_SAMPLE, _SAMPLE_CELLS = 50, 2000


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


class Typist:
    """Types the columns of one file, and notes every doubtful cell."""

    def __init__(self, options: ReadOptions, notes: list[str], sample: list[list[str]]) -> None:
        """`sample` holds the first rows, all of one width."""
        self.options, self.notes, self.sample = options, notes, sample
        self.missing = pa.array(options.missing_spellings, pa.string())
        no_value = set(_NO_VALUE) - {text.lower() for text in options.not_missing}
        self.no_value = pa.array(sorted(no_value), pa.string())
        cells = (cell for row in sample[:_SAMPLE] for cell in row[:_SAMPLE])
        texts = [cell if cell.isascii() else clean(cell) for cell in cells]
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
        filled, values = self._parsed(name, column, kind)
        if kind in (NUMBER, DATE):
            self._refuse_strays(name, filled, pd.isna(values), kind)
            return filled.spread(values)
        has_words = len(filled.texts) < len(column.texts) or pd.isna(values).any()
        if (kind == LABELS and has_words) or not self._accepts_strays(name, filled, values):
            if kind != LABELS or self.options.release_1:
                self.notes.extend(near_twins(name, column.texts[:1000].to_pylist()))
            return column.categorical()
        return filled.spread(values)

    def of_kind(self, name: str, cells: pa.ChunkedArray, kind: str) -> np.ndarray:
        """Numbers or dates, in which any other cell is missing."""
        filled, values = self._parsed(name, self._distinct(cells), kind)
        return filled.spread(values)

    def is_value(self, text: str) -> bool:
        """Whether the text is more than a way to write that a number is missing."""
        text = clean(text)
        return text not in self.options.missing_spellings and text.lower() not in _NO_VALUE

    def _parsed(self, name: str, column: Distinct, kind: str | None) -> tuple[Distinct, np.ndarray]:
        filled = column.without(pc.is_in(pc.utf8_lower(column.texts), self.no_value))
        values = self._values(name, filled, kind)
        if kind != LABELS and not self.options.release_1 and pd.isna(values).any():
            if values.dtype.kind == "M":
                return filled, self._with_day_numbers(name, filled, values)
            return filled, self._with_measurements(name, filled, values, kind)
        return filled, values

    def figures(self, cells: pa.ChunkedArray) -> np.ndarray:
        """The numbers in a column, and NaN for every other cell, with no note."""
        if cells.type == pa.float64():
            return cells.to_numpy()
        column = self._distinct(cells)
        if not len(column.texts):
            return np.full(len(cells), np.nan)
        found = measurements(column.texts, np.ones(len(column.texts), bool))
        texts = found.numerals if found else column.texts
        return column.spread(written_numbers("", texts, self.options.decimal, self.mark or "."))

    def _distinct(self, cells: pa.ChunkedArray) -> Distinct:
        column = Distinct.of(cells)
        texts = pc.utf8_trim(column.texts, PADDING)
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

    def _with_day_numbers(self, name: str, column: Distinct, dates: np.ndarray) -> np.ndarray:
        counted_days = from_day_numbers(self.figures(pa.chunked_array([column.texts])))
        is_number = np.isnat(dates) & ~np.isnat(counted_days)
        if is_number.any():
            self.notes.append(
                f"Column {quoted(name)} has {_strays(column, is_number)} where dates belong; read "
                "as a spreadsheet's day numbers."
            )
        return np.where(is_number, counted_days, dates)

    def _with_measurements(
        self, name: str, column: Distinct, plain: np.ndarray, kind: str | None
    ) -> np.ndarray:
        """The numbers with those added that have a bound or a unit, unless these are categories."""
        found = measurements(column.texts, np.isnan(plain))
        if found is None:
            return plain
        try:
            values = written_numbers(name, found.numerals, self.options.decimal, self.mark)
        except MetadaskError as doubt:
            self.notes.append(str(doubt))
            return plain
        counts = column.counts()
        if kind is None and found.are_levels(values):
            self.notes.append(
                f"Column {quoted(name)} has {_strays(column, found.is_censored)} among a few small "
                "counts, so it was read as categories."
            )
            return np.full_like(values, np.nan)
        if kind is None and not found.are_numbers(values, counts):
            return plain
        if (differs := found.in_other_units(values, counts)).any() and is_scale(values):
            self.notes.append(
                f"Column {quoted(name)} is not all in one unit: cells in "
                f"{listed(np.unique(found.units[differs]))} count as text until you convert them."
            )
        values = np.where(differs, np.nan, values)
        if kind == NUMBER or _few_strays(values, counts):
            self._note_measurements(name, column, found, ~np.isnan(values))
        return values

    def _note_measurements(
        self, name: str, column: Distinct, found: Measurements, is_read: np.ndarray
    ) -> None:
        how = "".join(
            f" in {quoted(unit)}" for unit in found.units[is_read & (found.units != "")][:1]
        )
        if how and (bare := is_read & (found.units == "") & ~found.is_censored).any():
            how += f", the unit assumed for {_strays(column, bare)}"
        if (censored := found.is_censored & is_read).any():
            how += f", with {_strays(column, censored)} at the limit"
        if how:
            self.notes.append(
                f"Column {quoted(name)} was read as numbers{how}. To keep it as text, use "
                f"{option('categorical')}."
            )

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
        accepted = _few_strays(values, counts)
        mixture = f"Column {quoted(name)} has {_strays(column, stray)} among its "
        mixture += "dates" if is_date else "numbers"
        if accepted:
            self.notes.append(
                f"{mixture}; read as missing. Confirm that with {option('missing')}, or keep the "
                f"column as text with {option('categorical')}."
            )
        elif is_scale(values) or n_good >= n_stray:
            self.notes.append(
                f"{mixture}, so it was read as categories. Confirm that with "
                f"{option('categorical')}, or list the text under {option('missing')}."
            )
        return accepted


def _few_strays(values: np.ndarray, counts: np.ndarray) -> bool:
    n_stray, n_good = counts[pd.isna(values)].sum(), counts[pd.notna(values)].sum()
    return bool(n_stray <= max(n_good >= 2, n_good // (4 if is_scale(values) else 100)))


def _is_padded(cells: pa.ChunkedArray) -> bool:
    return any(text and text != text.strip() for text in cells[:2].to_pylist())


def _strays(column: Distinct, stray: np.ndarray) -> str:
    in_rows = np.flatnonzero(np.append(stray, False)[column.codes])
    return (
        f"{listed(column.texts.filter(stray).to_pylist())} "
        f"({counted(len(in_rows), 'cell')}, first in data row {in_rows[0] + 1:,})"
    )

"""Finding repeated headers, notes and totals among and below the rows of a sheet or a text file.

A warning quotes the rows that each of these rules leaves out.

- A title stands above the header, and is thinly filled or has cells such as ``Date:``.
- A row of units, or a second header, follows the header, has words where numbers belong, and shares
  no word with the records.
- Under headings over groups of columns, the row beneath gives the names. A name that repeats gets
  its heading, as in ``BP pre``.
- A repeated header equals one of the lines above the data.
- A note is at most half filled or does not fit the columns, shares no word with the records, and
  opens with prose.
- A row of totals or statistics has a word such as ``Total``, ``Mean``, ``SD`` or ``Max`` in one of
  its first three cells, and its numbers are that statistic of the records. ``Min`` and ``Max`` must
  hold for every number. The word is enough where it opens the row in a column of numbers, or at the
  foot with no other word beside it.
- Under any other word, or none, the last row counts as totals if half of its numbers are the sums
  of their columns, and one is over twice the largest above it.

So a class called ``total`` and a patient called ``Max`` stay. A last row that has such a word, and
neither the arithmetic nor the categories of a record, is kept with a warning. Beyond 20,000 rows,
totals need their word, and they and padded notes are looked for in the first and last 50 rows only.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metadask.common.wording import counted, listed, option, quoted
from metadask.tables.cells.inference import Typist
from metadask.tables.cells.spellings import folded
from metadask.tables.columns import label
from metadask.tables.formats import totals
from metadask.tables.formats.dialect import Dialect
from metadask.tables.formats.row_kinds import Line

# Labels and notes are looked for in the first columns, and in a long table near its ends.
_LABEL_COLUMNS = 3
_LONGEST_SEARCHED, _END_ROWS = 20_000, 50
_MOST_SUSPECTS = 2000


def find_records(
    cells: list[pa.ChunkedArray], layout: Dialect, typist: Typist
) -> np.ndarray | None:
    """A mask of the records, or None if every row is one. What is left out is noted."""
    search = _Search(cells, layout, typist)
    left_out = search.repeated_headers()
    note_left_out("repeat the header", list(left_out.values()), typist.notes)
    if typist.options.skip_footer is None:
        remarks = search.notes(left_out)
        summaries = search.summaries(left_out | remarks)
        note_left_out("are notes", list(remarks.values()), typist.notes)
        note_left_out("sum up other rows", list(summaries.values()), typist.notes)
        left_out |= remarks | summaries
    if len(left_out) in (0, search.n_rows):
        return None
    return ~np.isin(np.arange(search.n_rows), list(left_out))


def is_aside(row: Line, layout: Dialect) -> bool:
    """Whether a line with too few or too many cells is a title again, a note or a total."""
    if any(row.cells == line.cells for line in layout.above) or layout.test.is_note(row):
        return True
    return totals.statistic_of(row.cells[0]) is not None and not layout.test.over_words(row)[1]


def note_left_out(why: str, rows: list[Line], notes: list[str]) -> None:
    if rows:
        remedy = (
            "" if "header" in why else f" To choose the last line, use {option('skip_footer')}."
        )
        notes.append(
            f"Left out rows that {why} ({counted(len(rows), 'row')}): "
            f"{listed(map(_shown, rows))}.{remedy}"
        )


def _shown(row: Line) -> str:
    return " ".join(filter(None, row.cells))


class _Search:
    def __init__(self, cells: list[pa.ChunkedArray], layout: Dialect, typist: Typist) -> None:
        self.cells, self.layout, self.typist = cells, layout, typist
        self.test, self.n_rows = layout.test, len(cells[0])
        self.texts = {p: cells[p] for p in self.test.places if cells[p].type == pa.string()}
        self.labels = [place for place in self.texts if place < _LABEL_COLUMNS]

    def repeated_headers(self) -> dict[int, Line]:
        above = [line for line in self.layout.above if line.filled > 1]
        suspects: set[int] = set()
        for line in above:
            # Where a name has spoilt a column of figures, that column is the surest to search.
            named = self.test.present(line, sorted(self.texts, key=self.test.words.__contains__))
            for place, name in list(named.items())[:1]:
                is_name = pc.match_substring(self.texts[place], name)
                suspects.update(pc.indices_nonzero(is_name)[:_MOST_SUSPECTS].to_pylist())
        known = [self._words(line) for line in above]
        return {at: row for at, row in self._rows(suspects).items() if self._words(row) in known}

    def _words(self, row: Line) -> dict[int, str]:
        return {place: folded(cell) for place, cell in self.test.present(row, self.texts).items()}

    def notes(self, gone: dict[int, Line]) -> dict[int, Line]:
        if not self.labels or len(self.cells) < 2:
            return {}
        # A note leaves the right half empty, and few records have a gap in its fullest column.
        right = [self.cells[place] for place in self.test.places if 2 * place >= len(self.cells)]
        fullest = min(right, key=lambda column: column.null_count)
        suspects = self._where(fullest, pc.is_null) if fullest.null_count else set()
        rows = self._rows(suspects - gone.keys())
        return {at: row for at, row in rows.items() if self.test.is_note(row)}

    def summaries(self, gone: dict[int, Line]) -> dict[int, Line]:
        found: dict[int, Line] = {}
        groups = self._labelled(gone) if self.test.figures else {}
        suspects = {at for rows in groups.values() for at in rows} | gone.keys()
        for (place, word), rows in groups.items():
            n_sure = sum(self._sums_up(at, row, place, suspects) for at, row in rows.items())
            if 2 * n_sure > len(rows):
                found |= rows
            elif len(rows) == 1 and self._ends_table(min(rows), suspects):
                self._doubt(rows[min(rows)], word)
        return dict(sorted((found | self._unlabelled_sum(gone | found)).items()))

    def _unlabelled_sum(self, gone: dict[int, Line]) -> dict[int, Line]:
        last = next((at for at in reversed(range(self.n_rows)) if at not in gone), 0)
        rows = self._rows({last} if self.test.figures and 0 < last < _LONGEST_SEARCHED else set())
        if not rows or self.test.over_words(rows[last])[1]:
            return {}
        return rows if totals.is_sum(self.figures[last], self._records(0, last, set(gone))) else {}

    def _labelled(self, gone: dict[int, Line]) -> dict[tuple[int, str], dict[int, Line]]:
        """Rows with a word such as "Total", by that cell. A common word is a category."""
        groups: dict[tuple[int, str], dict[int, Line]] = defaultdict(dict)
        for place in self.labels:
            suspects = self._where(self.texts[place], _is_label) - gone.keys()
            seen = self.test.words.get(place, Counter())
            for at, row in self._rows(suspects).items():
                if 4 * seen.get(row.cells[place], 0) <= max(len(self.test.below), 4):
                    groups[place, row.cells[place]][at] = row
        return groups

    def _sums_up(self, at: int, row: Line, place: int, suspects: set[int]) -> bool:
        statistic = totals.statistic_of(row.cells[place])
        if statistic is None:
            return False
        row = self._without_counts(row)
        others = [cell if p != place else "" for p, cell in enumerate(row.cells)]
        n_novel, n_recurring = self.test.over_words(Line(others, row.line))
        figures, everything = self.figures[at], self._records(0, self.n_rows, suspects)
        start = at
        while start - 1 in suspects:
            start -= 1
        own = self._records(max((s for s in suspects if s < start), default=0), at, suspects)
        if n_recurring or n_novel:  # It has a class or a ward, as records and subtotals do.
            return totals.is_sum(figures, everything) or totals.is_sum(figures, own)
        lacks_words = len(self.test.present(row, self.test.words)) == 1 < len(self.test.words)
        opens_figures = place in self.test.figures and not any(row.cells[:place])
        if opens_figures or (lacks_words and self._ends_table(at, suspects)):
            return True
        return totals.bears_out(row.cells[place], statistic, figures, everything, own)

    def _without_counts(self, row: Line) -> Line:
        """A number under a column that has none counts its cells, and is no category."""
        cells = list(row.cells)
        for place, cell in self.test.present(row, self.test.words).items():
            numbers = (n for word, n in self.test.words[place].items() if word.isdecimal())
            if cell.isdecimal() and sum(numbers) <= (cell in self.test.words[place]):
                cells[place] = ""
        return Line(cells, row.line)

    def _ends_table(self, at: int, suspects: set[int]) -> bool:
        return suspects.issuperset(range(at, self.n_rows))

    def _doubt(self, row: Line, word: str) -> None:
        if not self.test.over_words(row)[1]:
            self.typist.notes.append(
                f"The row {quoted(_shown(row))} was kept, as its figures are not the "
                f"{quoted(word)} of the others. If it is no record, use {option('skip_footer')}."
            )

    @cached_property
    def figures(self) -> np.ndarray:
        """The columns of figures, with NaN for any other cell."""
        return np.column_stack([self.typist.figures(self.cells[p]) for p in self.test.figures])

    def _records(self, start: int, stop: int, suspects: set[int]) -> np.ndarray:
        return self.figures[start:stop][~np.isin(np.arange(start, stop), list(suspects))]

    def _where(self, column: pa.ChunkedArray, test: Callable[..., pa.ChunkedArray]) -> set[int]:
        rows = np.arange(self.n_rows)
        if self.n_rows > _LONGEST_SEARCHED:
            rows = np.r_[rows[:_END_ROWS], rows[-_END_ROWS:]]
            column = column.take(rows)
        return set(rows[pc.indices_nonzero(test(column))[-_MOST_SUSPECTS:]].tolist())

    def _rows(self, positions: set[int]) -> dict[int, Line]:
        """As text, in the columns that are judged."""
        ordered = sorted(positions)
        rows = [[""] * len(self.cells) for _ in ordered]
        for place in self.test.places if ordered else ():
            for row, cell in zip(rows, self.cells[place].take(ordered).to_pylist(), strict=True):
                row[place] = "" if cell is None else label(cell).strip()
        return {at: Line(row, at) for at, row in zip(ordered, rows, strict=True)}


def _is_label(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.match_substring_regex(pc.ascii_trim_whitespace(cells), totals.LABEL)

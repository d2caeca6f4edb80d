"""Telling records from names, units and notes, by comparing a row with the columns below it."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from metadask.tables.formats.contents import ReadOptions

_FIGURE = re.compile(r"[-+\u2212$€£]?[.,]?\d[\d.,:/\sT+-]*([eE][-+]?\d+)?[%Z]?|[-+]?[Ii]nf")
_MEASUREMENT = re.compile(rf"([<>]=?|[≤≥])? *(?:{_FIGURE.pattern})((?:[^\W\d]|°)[^\s=]*)?")
# Under a name, these say how a column is coded or measured.
_KEY = re.compile(r"\d+[-/]\d+|10\S*/\S+|1/\w+")
_NOTE_MARK = re.compile(r"^[*#†‡]|:( |$)")
_COLUMNS_JUDGED = 60


class Line(NamedTuple):
    cells: list[str]
    line: int

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class RowTest:
    """Knows which columns hold figures, and what words the others hold, in the rows `below`."""

    def __init__(self, below: list[Line], width: int, options: ReadOptions) -> None:
        self.width, self.missing = width, {"", *options.missing_spellings}
        self.release_1 = options.release_1
        half = _COLUMNS_JUDGED // 2
        self.places = sorted({*range(width)[:half], *range(width)[-half:]})
        self.figures: dict[int, re.Pattern[str]] = {}
        for place in self.places:
            if pattern := self._figure_pattern(self._cells(below, place)):
                self.figures[place] = pattern
        if self.figures and not self.release_1:  # A second header must not vouch for itself.
            below = [row for row in below if self._has_figure(row)]
        self.below, self.usual_filled = below, median([row.filled for row in below] or [0])
        words = {p: self._cells(below, p) for p in self.places if p not in self.figures}
        self.words = {place: cells for place, cells in words.items() if cells}

    def _cells(self, rows: list[Line], place: int) -> Counter[str]:
        cells = Counter([row.cells[place] for row in rows])
        for spelling in self.missing & cells.keys():
            del cells[spelling]
        return cells

    def _figure_pattern(self, cells: Counter[str]) -> re.Pattern[str] | None:
        """A name such as "400 nm" passes for a figure only above figures that have units too."""
        half = cells.total() / 2
        for pattern in [_FIGURE] if self.release_1 else [_FIGURE, _MEASUREMENT]:
            n_figures = 0
            for cell, count in cells.items():
                if pattern.fullmatch(cell) and (n_figures := n_figures + count) > half:
                    return pattern
        return None

    def _has_figure(self, record: Line) -> bool:
        return any(_MEASUREMENT.fullmatch(record.cells[place]) for place in self.figures)

    def is_header(self, record: Line, notes: list[str]) -> bool:
        if len(record.cells) != self.width:
            return not all(map(_FIGURE.fullmatch, record.cells[:-1])) or len(record.cells) == 1
        n_words, n_figures = self._over_figures(record)
        n_novel, n_recurring = self.over_words(record)
        if n_words + n_novel > n_figures + n_recurring or n_figures + n_recurring == 0:
            return True
        if not n_words and (n_recurring or not (n_novel or _counts_up(record.cells))):
            return False
        could_name = len(set(record.cells)) == self.width and not n_recurring
        verdict = could_name and self._has_ordered_figures(record)
        notes.append(
            f"Line {record.line} could be column names or data, and was read as "
            f"{'names' if verdict else 'data'}. Settle it with --header or --no-header "
            "(header= in Python)."
        )
        return verdict

    def is_caption(self, record: Line) -> bool:
        """Whether a row under a header has words, and no figure, where figures belong."""
        n_novel, n_recurring = self.over_words(record)
        if self.release_1:
            n_words, n_figures = self._over_figures(record)
            return n_words >= 2 and n_figures == 0 and n_recurring == 0
        cells = self.present(record, self.figures).values()
        if n_recurring or any(_MEASUREMENT.fullmatch(c) and not _KEY.fullmatch(c) for c in cells):
            return False
        n_words = sum(not _MEASUREMENT.fullmatch(cell) for cell in cells)
        # One word may be a stray cell, unless the row is out of place in another way too.
        is_odd = n_words == 1 and (n_novel > 0 or self._is_thin(record))
        return n_words >= 2 or n_novel >= 3 or is_odd

    def is_title(self, record: Line) -> bool:
        """Whether a thinly filled row, above a table with no header, is no part of it."""
        if len(record.cells) != self.width:
            return 2 * len(record.cells) <= self.width or record.cells[0].startswith(("#", "%"))
        return self._over_figures(record)[1] + self.over_words(record)[1] == 0

    def is_note(self, record: Line) -> bool:
        """Whether a row among or below the data has no shape of a record, and opens with prose."""
        is_ragged = len(record.cells) != self.width
        if not record.filled or not (is_ragged or self._is_thin(record)):
            return False
        if not self.below or self.over_words(record)[1]:
            return False
        place, text = next((p, cell) for p, cell in enumerate(record.cells) if cell)
        if (
            place > 2
            or text in self.missing
            or not any(map(str.isalpha, text))
            or text.count(";") > 1
        ):
            return False
        seen = self.words.get(place, Counter())
        most_words = max((len(cell.split()) for cell in seen), default=0)
        if _NOTE_MARK.search(text) and not any(map(_NOTE_MARK.search, seen)):
            return self._over_figures(record)[1] <= 1
        is_prose = len(text.split()) > most_words and not _MEASUREMENT.fullmatch(text)
        return (is_prose or is_ragged) and self._over_figures(record)[1] == 0

    def _is_thin(self, record: Line) -> bool:
        return 2 * record.filled <= self.usual_filled

    def present(self, record: Line, places: Iterable[int]) -> dict[int, str]:
        cells = {place: record.cells[place] for place in places if place < len(record.cells)}
        return {place: cell for place, cell in cells.items() if cell not in self.missing}

    def _over_figures(self, record: Line) -> tuple[int, int]:
        """How many words, and how many figures, the row has in the columns of figures."""
        cells = self.present(record, self.figures)
        n_figures = sum(bool(self.figures[place].fullmatch(cells[place])) for place in cells)
        return len(cells) - n_figures, n_figures

    def over_words(self, record: Line) -> tuple[int, int]:
        """How many of its words are new to a repetitive column, and how many recur."""
        # A row is no evidence for itself, nor is a header that comes again on every page.
        n_copies = sum(row.cells == record.cells for row in self.below)
        if self.release_1 or n_copies > max(1, len(self.below) // 10):
            n_copies = 0
        n_novel = n_recurring = 0
        for place, cell in self.present(record, self.words).items():
            seen = self.words[place]
            n_recurring += seen[cell] > n_copies
            n_novel += seen[cell] <= n_copies and 2 * len(seen) <= seen.total()
        return n_novel, n_recurring

    def _has_ordered_figures(self, record: Line) -> bool:
        """Figures that serve as names, such as years or wavelengths, run one way."""
        cells = self.present(record, self.figures).values()
        numbers = [float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)]
        if len(numbers) < sum(bool(_FIGURE.fullmatch(cell)) for cell in cells):
            return False
        return numbers in (sorted(numbers), sorted(numbers, reverse=True))


def _counts_up(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2 and so on, as pandas names the columns of an array."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    steps = {after - before for before, after in pairwise(numbers)}
    return len(numbers) >= max(3, len(cells) - 1) and numbers[0] <= 1 and steps == {1}

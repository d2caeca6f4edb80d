"""Working out from the first lines of delimited text how it is separated and where it starts."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, option, quoted
from metadask.tables.formats.contents import ReadOptions
from metadask.tables.limits import check_shape

# In order of preference: commas also turn up inside numbers, and spaces anywhere.
_SEPARATORS = "\t;|,"
_FIGURE = re.compile(r"[-+\u2212$€£]?[.,]?\d[\d.,:/\sT+-]*([eE][-+]?\d+)?[%Z]?|[-+]?[Ii]nf")
_COLUMNS_JUDGED = 60


class Line(NamedTuple):
    cells: list[str]
    line: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Dialect(NamedTuple):
    header: Line | None
    rows: list[Line]
    width: int


def records(head: str, sep: str, quote: str) -> list[Line]:
    """The rows of `head` that are not blank. A `sep` of " " stands for any run of blanks."""
    if sep == " ":
        head = "\n".join(" ".join(line.split()) for line in head.split("\n"))
    check_shape(1, max(line.count(sep) + 1 for line in head.split("\n")))
    reader = csv.reader(io.StringIO(head), delimiter=sep, quotechar=quote, skipinitialspace=True)
    found, line = [], 1
    # Under the wrong separator, a wide line is one cell that passes the csv module's limit.
    with suppress(csv.Error):
        for cells in reader:
            found.append(Line([cell.strip() for cell in cells], line))
            line = reader.line_num + 1
    return [record for record in found if any(record.cells)]


def find_quote(head: str) -> str:
    field = r"(?m)(?:^|[,;|\t ]){0}[^{0}\n]*{0}(?:$|[,;|\t ])"
    return "'" if '"' not in head and len(re.findall(field.format("'"), head)) > 1 else '"'


def find_separator(head: str, quote: str) -> str:
    """The separator that gives the most rows of one width."""
    scores = {sep: _regularity(records(head, sep, quote)) for sep in _SEPARATORS if sep in head}
    best = max(scores, key=scores.__getitem__, default=",")
    score = scores.get(best, 0.0)
    if score < 0.5 or (best == "\t" and score < 1):
        aligned = _regularity(records(head, " ", quote))
        if aligned > max(score, 0.8):
            return " "
    return best if score else ","


def _regularity(found: list[Line]) -> float:
    width = _usual_width(found)
    if width < 2 or all(record.cells[0].endswith((",", ";")) for record in found):
        return 0.0
    return sum(len(record.cells) == width for record in found) / len(found)


def _usual_width(found: list[Line]) -> int:
    widths = Counter(len(record.cells) for record in found)
    # A short table may have more lines of titles than rows.
    if len(widths) > 1 and widths[max(widths)] > 1 and len(found[-1].cells) == max(widths):
        return max(widths) if len(found) < 20 else max(widths, key=widths.__getitem__)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_layout(found: list[Line], options: ReadOptions, notes: list[str]) -> Dialect:
    """The header, if there is one, and the first rows of data. Titles and units are left out."""
    if not found:
        raise MetadaskError("The file holds no table.")
    width = _usual_width(found)
    top = _first_full_row(found, width) if options.skip_rows is None else 0
    judge = _HeaderTest(
        [row for row in found[top + 1 :] if len(row.cells) == width], width, options
    )
    has_header = judge.is_header(found[top], notes) if options.header is None else options.header
    if has_header:
        start = top + 1
        while start < len(found) - 1 and judge.is_caption(found[start]):
            start += 1
        header = max(found[top:start], key=lambda record: len(set(record.cells) - {""}))
    else:
        header, start = None, top
        while start and not judge.is_title(found[start - 1]):
            start -= 1
    _note_skipped([record for record in found[:start] if record is not header], notes)
    return Dialect(header, found[start:], width)


def _first_full_row(found: list[Line], width: int) -> int:
    usual = median(record.filled for record in found if len(record.cells) == width)
    for place, record in enumerate(found):
        fits = len(record.cells) >= width - 1 and not any(record.cells[width:])
        following = found[place + 1 : place + 2]
        if len(record.cells) < width and any(len(row.cells) != width for row in following):
            continue
        if fits and record.filled > usual / 2:
            return place
    return 0


def _note_skipped(skipped: list[Line], notes: list[str]) -> None:
    if skipped:
        text = " ".join(filter(None, skipped[0].cells))
        notes.append(
            f"Left out {counted(len(skipped), 'line')} of titles or units above the data, from "
            f"line {skipped[0].line}: {quoted(text)}. To choose the first line yourself, use "
            f"{option('skip_rows')}."
        )


class _HeaderTest:
    """Compares a row at the top with the columns below it."""

    def __init__(self, below: list[Line], width: int, options: ReadOptions) -> None:
        self.width, self.missing = width, {"", *options.missing_spellings}
        self.figures: list[int] = []
        self.words: dict[int, Counter[str]] = {}
        half = _COLUMNS_JUDGED // 2
        for place in sorted({*range(width)[:half], *range(width)[-half:]}):
            cells = Counter(row.cells[place] for row in below)
            for spelling in self.missing:
                del cells[spelling]
            n_figures = sum(count for cell, count in cells.items() if _FIGURE.fullmatch(cell))
            if 2 * n_figures > cells.total():
                self.figures.append(place)
            elif cells:
                self.words[place] = cells

    def is_header(self, record: Line, notes: list[str]) -> bool:
        if len(record.cells) != self.width:
            return not all(map(_FIGURE.fullmatch, record.cells[:-1])) or len(record.cells) == 1
        n_words, n_figures = self._over_figures(record)
        n_novel, n_recurring = self._over_words(record)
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
        n_words, n_figures = self._over_figures(record)
        return n_words >= 2 and n_figures == 0 and self._over_words(record)[1] == 0

    def is_title(self, record: Line) -> bool:
        """Whether a thinly filled row, above a table with no header, is no part of it."""
        if len(record.cells) != self.width:
            return 2 * len(record.cells) <= self.width or record.cells[0].startswith(("#", "%"))
        return self._over_figures(record)[1] + self._over_words(record)[1] == 0

    def _present(self, record: Line, places: list[int]) -> dict[int, str]:
        cells = {place: record.cells[place] for place in places if place < len(record.cells)}
        return {place: cell for place, cell in cells.items() if cell not in self.missing}

    def _over_figures(self, record: Line) -> tuple[int, int]:
        """How many words, and how many figures, the row has in the columns of figures."""
        cells = self._present(record, self.figures).values()
        n_figures = sum(bool(_FIGURE.fullmatch(cell)) for cell in cells)
        return len(cells) - n_figures, n_figures

    def _over_words(self, record: Line) -> tuple[int, int]:
        """How many of its words are new to a repetitive column, and how many recur."""
        n_novel = n_recurring = 0
        for place, cell in self._present(record, list(self.words)).items():
            seen = self.words[place]
            n_recurring += cell in seen
            n_novel += cell not in seen and 2 * len(seen) <= seen.total()
        return n_novel, n_recurring

    def _has_ordered_figures(self, record: Line) -> bool:
        """Figures that serve as names, such as years or wavelengths, run one way."""
        cells = self._present(record, self.figures).values()
        numbers = [float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)]
        if len(numbers) < sum(bool(_FIGURE.fullmatch(cell)) for cell in cells):
            return False
        return numbers in (sorted(numbers), sorted(numbers, reverse=True))


def _counts_up(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2 and so on, as pandas names the columns of an array."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    steps = {after - before for before, after in pairwise(numbers)}
    return len(numbers) >= max(3, len(cells) - 1) and numbers[0] <= 1 and steps == {1}

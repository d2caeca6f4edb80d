"""Working out from the first lines of delimited text how it is separated and where it starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import accumulate
from statistics import median
from typing import NamedTuple

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, option, quoted
from metadask.tables.formats.contents import ReadOptions
from metadask.tables.formats.row_kinds import Line, RowTest
from metadask.tables.limits import check_shape

# In order of preference: commas also turn up inside numbers, and spaces anywhere.
_SEPARATORS = "\t;|,"


class Dialect(NamedTuple):
    """`above` holds the lines before the data: the header as it stands, titles and units."""

    header: Line | None
    rows: list[Line]
    width: int
    above: list[Line]
    test: RowTest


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
            found.append(Line(list(map(str.strip, cells)), line))
            line = reader.line_num + 1
    return [record for record in found if any(record.cells)]


def find_quote(head: str) -> str:
    field = r"(?m)(?:^|[,;|\t ]){0}[^{0}\n]*{0}(?:$|[,;|\t ])"
    return "'" if '"' not in head and len(re.findall(field.format("'"), head)) > 1 else '"'


def find_separator(head: str, split_by: Callable[[str], list[Line]]) -> str:
    """The separator that gives the most rows of one width."""
    scores = {sep: _regularity(split_by(sep)) for sep in _SEPARATORS if sep in head}
    best = max(scores, key=scores.__getitem__, default=",")
    score = scores.get(best, 0.0)
    if score < 0.5 or (best == "\t" and score < 1):
        aligned = _regularity(split_by(" "))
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
    judge = RowTest([row for row in found[top + 1 :] if len(row.cells) == width], width, options)
    has_header = judge.is_header(found[top], notes) if options.header is None else options.header
    if has_header:
        start = top + 1
        while start < len(found) - 1 and judge.is_caption(found[start]):
            start += 1
        header = max(found[top:start], key=partial(_n_names, options.release_1))
    else:
        header, start = None, top
        while start and not judge.is_title(found[start - 1]):
            start -= 1
    skipped = [record for record in found[:start] if record is not header]
    first = top if start - top > 1 else top - 1
    if header and first >= 0 and not options.release_1:
        upper, lower = found[first : first + 2]
        is_needed = start - top > 1 or len(set(header.cells) | {""}) <= len(header.cells)
        if is_needed and header in (upper, lower) and _spans_columns(upper, lower):
            header, skipped = _joined(upper, lower), found[:first] + found[first + 2 : start]
            notes.append(
                f"Line {upper.line} heads groups of columns, and line {lower.line} names them. "
                f"To choose the first line yourself, use {option('skip_rows')}."
            )
    _note_skipped(skipped, notes)
    return Dialect(header, found[start:], width, found[:start], judge)


def _n_names(release_1: bool, record: Line) -> int:
    """A cell such as "Date:" belongs to a title."""
    return len({cell for cell in record.cells if cell and (release_1 or cell[-1] != ":")})


def _spans_columns(upper: Line, lower: Line) -> bool:
    """Whether a heading runs on over a column that only the row below tells apart."""
    if len(upper.cells) != len(lower.cells) or upper.filled < 2:
        return False
    neighbours = zip(upper.cells, upper.cells[1:], lower.cells, lower.cells[1:], strict=False)
    return any(
        after in ("", before) and "" != left != right != ""
        for before, after, left, right in neighbours
    )


def _joined(upper: Line, lower: Line) -> Line:
    """The lower row's names. A heading fills a gap, and goes before a name that is repeated."""
    uses = Counter(lower.cells)
    headings: Iterable[str] = accumulate(upper.cells, lambda before, cell: cell or before)
    names = [
        f"{heading} {name}".strip() if name and uses[name] > 1 else name or own
        for heading, own, name in zip(headings, upper.cells, lower.cells, strict=True)
    ]
    return Line(names, lower.line)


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

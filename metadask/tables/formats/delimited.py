"""CSV, TSV and their kin, with or without a header.

Cells may be separated by commas, semicolons, tabs, bars or runs of blanks, and may be quoted. A
byte-order mark in UTF-8, any line end, blank lines, padded cells and a spare separator change
nothing. A row of separators is left out with a warning, as is a column with no name and no values.
A record with too few or too many cells is refused, and the message names its line.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, option, quoted
from metadask.tables.cells.inference import Typist
from metadask.tables.cells.spellings import clean
from metadask.tables.columns import CATEGORY, DATE
from metadask.tables.formats.contents import Contents, ReadOptions, Values, distinct_names
from metadask.tables.formats.dialect import (
    Dialect,
    find_layout,
    find_quote,
    find_separator,
    records,
)
from metadask.tables.formats.non_records import find_records, is_aside, note_left_out
from metadask.tables.formats.row_kinds import Line
from metadask.tables.formats.tokenising import as_arrow, joined, lines_of, split_columns
from metadask.tables.limits import MOST_CELLS, check_shape

_SEPARATOR_WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "blanks"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[ \t]*(?=\n)')
_FENCE = re.compile(r"\s*```\w*(?=\n)")
_HEAD_LINES, _LEAST_HEAD_LINES, _HEAD_CHARACTERS = 200, 30, 20_000
_MOST_ASIDES = 200


def read_delimited(text: str, options: ReadOptions, notes: list[str], quote: str = "") -> Contents:
    text, hinted = _unwrapped(text, options.skip_rows or 0)
    if options.skip_footer:
        text = _without_footer(text, options.skip_footer)
    head = _head(text)
    quote = quote or find_quote(head)
    split_by = cache(partial(records, head, quote=quote))
    sep = options.sep or hinted or find_separator(head, split_by)
    layout = find_layout(split_by(sep), options, notes)
    if not layout.rows:
        raise MetadaskError("The file has a header but no rows.")
    body = _without_blank_rows(text[_line_start(text, layout.rows[0].line) :], sep, notes)
    typist = Typist(options, notes, [r.cells for r in layout.rows if len(r.cells) == layout.width])
    asides: list[Line] = []
    split = _splitter(body, text, layout, sep, quote, options, asides)
    as_text = cache(split)
    try:
        cells = split(numeric=typist.plainly_numeric(), mark=typist.mark or ".")
    except MetadaskError:
        cells = as_text()  # Further down, such a column has a cell that needs a closer look.
    note_left_out("do not fit the columns", asides, notes)
    rows = None if options.release_1 else find_records(cells, layout, typist)
    names, kept = _named(layout, cells, notes)

    def column(place: int, kind: str | None) -> Values:
        found = cells[kept[place]]
        if found.type == pa.float64() and kind in (CATEGORY, DATE):
            found = as_text()[kept[place]]
        if rows is not None:
            found = found.filter(rows)
        if found.type == pa.float64():
            return found.to_numpy()
        return typist.typed(names[place], found, kind)

    form = f"text separated by {_SEPARATOR_WORDS.get(sep, repr(sep))}"
    return Contents(names, column, form, has_header=layout.header is not None)


def _unwrapped(text: str, skip_rows: int) -> tuple[str, str | None]:
    """The text with blank lines for what precedes the table, and any ``sep=`` from Excel."""
    if skip_rows:
        skip_rows = min(skip_rows, text.count("\n") + 1)
        text = "\n" * skip_rows + text[_line_start(text, skip_rows + 1) :]
    if fence := _FENCE.match(text):
        text = text[fence.end() :].rstrip().removesuffix("```")
    hint = _EXCEL_HINT.match(text)
    return (text[hint.end() :], hint[1]) if hint else (text, None)


def _without_footer(text: str, n_lines: int) -> str:
    """Lines are counted up from the last one that holds anything."""
    kept, *footer = text.rstrip().rsplit("\n", n_lines)
    return kept if len(footer) == n_lines else ""


def _head(text: str) -> str:
    first = re.search(r"\S", text)
    start = end = first.start() if first else 0
    for n_lines in range(1, _HEAD_LINES):
        end = text.find("\n", end) + 1 or len(text)
        if n_lines >= _LEAST_HEAD_LINES and end - start > _HEAD_CHARACTERS:
            break
    return text[:end]


def _line_start(text: str, line: int) -> int:
    start = 0
    for _ in range(line - 1):
        start = text.find("\n", start) + 1 or len(text)
    return start


def _without_blank_rows(body: str, sep: str, notes: list[str]) -> str:
    blank = re.compile(rf"\n[ \t\xa0{re.escape(sep)}]++(?=\n|\Z)")
    if not blank.search(body):
        return body
    end = len(body.rstrip(f" \t\xa0\n{sep}"))
    last_line_end = body.find("\n", end)
    body, n_blank = blank.subn("", body if last_line_end < 0 else body[:last_line_end])
    if n_blank:
        notes.append(f"Left out {counted(n_blank, 'empty row')} between the rows of data.")
    return body


def _splitter(
    body: str,
    text: str,
    layout: Dialect,
    sep: str,
    quote: str,
    options: ReadOptions,
    asides: list[Line],
) -> Callable[..., list[pa.ChunkedArray]]:
    """A function that gives the columns, and passes its keywords on to `split_columns`.

    It leaves out notes and totals that have too few or too many cells, and lists them in `asides`.
    """
    width, guesses = layout.width, options.skip_footer is None and not options.release_1
    n_lines = body.count("\n") + (not body.endswith("\n"))
    if n_lines * width > MOST_CELLS:  # Some lines may be blank, or lie inside quotes.
        is_delimited = sep != " " and width > 1
        check_shape(body.count(sep) // (width - 1) if is_delimited else n_lines, width)
    rows, has_quotes = _tidied(body, sep, quote), quote in body
    read = partial(split_columns, rows.as_buffer(), width, sep=sep, quote=quote)

    def split(**types: Any) -> list[pa.ChunkedArray]:
        misfits = []
        asides.clear()

        def on_misfit(row: Any) -> str:
            found = records(row.text, sep, quote) if guesses and "\n" not in row.text else []
            if found and len(asides) < _MOST_ASIDES and is_aside(found[0], layout):
                asides.append(found[0])
                return "skip"
            misfits.append(row)
            return "error"

        try:
            cells = read(missing=options.missing_spellings, on_misfit=on_misfit, **types)
        except MetadaskError as error:
            if misfits:
                raise _ragged(misfits[0], text) from error
            raise
        if has_quotes and len(cells[0]) < n_lines:
            _check_quotes(rows, cells, sep, quote)
        return cells

    return split


def _tidied(body: str, sep: str, quote: str) -> pa.Scalar:
    """The rows without the padding that would hide a separator or an opening quote."""
    if sep == " ":
        words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines_of(body)))
        return joined(pc.binary_join(words, pa.scalar(" ", pa.large_string())))
    rows = as_arrow(body)
    if quote in body and (f"{sep} {quote}" in body or f"  {quote}" in body):
        padded = f"(^|\n|{re.escape(sep)}) *({_quoted_cell(quote)}) *"
        rows = pc.replace_substring_regex(rows, padded, r"\1\2")
    return rows[0]


def _quoted_cell(quote: str) -> str:
    return f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}"


def _check_quotes(rows: pa.Scalar, cells: list[pa.ChunkedArray], sep: str, quote: str) -> None:
    """Refuse a stray quote, which would swallow the rows after it into one cell."""
    ends = f"\\x{ord(sep):02x}\n"
    cell = f"(?:{_quoted_cell(quote)} *|[^{quote}{ends}][^{ends}]*|)"
    if pc.match_substring_regex(rows, f"^{cell}(?:[{ends}]{cell})*$").as_py():
        return
    for column in (column for column in cells if column.type == pa.string()):
        for swallowed in column.filter(pc.match_substring(column, "\n"))[:1].to_pylist():
            raise MetadaskError(
                f"A quote ({quote}) is not closed, so several lines run into one cell, probably "
                f"at {quoted(swallowed)}."
            )


def _ragged(row: Any, text: str) -> MetadaskError:
    words = r"[ \t]*".join(map(re.escape, row.text.split("\n")[0][:2000].split()))
    ending = r"[ \t]*$" if len(row.text) <= 2000 else ""
    found = re.search(rf"(?m)^[ \t]*{words}{ending}", text)
    line = text.count("\n", 0, found.start()) + 1 if found else None
    return MetadaskError(
        f"{f'Line {line:,}' if line else 'A line'} has {counted(row.actual_columns, 'cell')} where "
        f"the others have {row.expected_columns:,}: {quoted(row.text)}. Mend the line or its "
        f"quotes, or set {option('sep')}, {option('skip_rows')} or {option('skip_footer')}."
    )


def _named(
    layout: Dialect, cells: list[pa.ChunkedArray], notes: list[str]
) -> tuple[list[str], list[int]]:
    """The names and places of the columns, without those that only a spare separator made."""
    names = [clean(name) for name in layout.header.cells] if layout.header else [""] * len(cells)
    if any(names[len(cells) :]) or len(names) < len(cells) - 1:
        raise MetadaskError(
            f"The header has {counted(len(names), 'name')} but the rows have {len(cells):,} "
            f"cells. Mend it, or set {option('sep')} or {option('skip_rows')}."
        )
    if len(names) < len(cells):
        # R writes no name above its row names.
        names = [*names, ""] if _is_spare(len(cells) - 1, layout, cells) else ["", *names]
    kept = [p for p in range(len(cells)) if names[p] or not _is_spare(p, layout, cells)]
    if kept and layout.header is None:
        kept = list(range(kept[0], kept[-1] + 1))  # Here columns are known by their position.
    if kept and (n_left_out := kept[-1] + 1 - len(kept)):
        notes.append(f"Left out {counted(n_left_out, 'column')} with no name and no values.")
    return distinct_names([names[p] for p in kept], notes), kept


def _is_spare(place: int, layout: Dialect, cells: list[pa.ChunkedArray]) -> bool:
    if any(any(row.cells[place : place + 1]) for row in layout.rows):
        return False
    return not pc.any(pc.not_equal(pc.utf8_trim_whitespace(cells[place]), "")).as_py()

"""Workbooks. A sheet becomes the CSV that it would be saved as, so that both get one treatment.

Unlike in that CSV, numbers keep all their digits.

- Of several sheets, the first visible one that holds a table is read, and a warning names the
  others. Choose one with ``sheet``.
- A cell that is shown as ``55%`` is 55, as in CSV.
- The value of a merged cell among the data holds for each cell that it covers, with a warning.
  Merged titles and headers are not spread, and a record that is merged in every column stays one
  row.
- A formula gives its saved value, and an error such as ``#DIV/0!`` is read as that word.
- A formula that was never calculated, as in a file that a script wrote, is missing, and a warning
  names the column. Recalculate the workbook in a spreadsheet program and save it.
- Hidden or filtered rows and columns are read like the others.
- A workbook with a password is refused.

The reader of ``.xlsb`` gives values alone. There 55% is 0.55, merged cells may leave gaps and
errors are missing, and a warning says to save the table as ``.xlsx``. The same holds for an
``.xlsx`` file with stray cells very far from its table, or whose cells do not state their
addresses.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.common.wording import listed, option, quoted
from metadask.tables.formats import sheet_cells, streamed_xlsx
from metadask.tables.formats.contents import Contents, ReadOptions, hinting
from metadask.tables.formats.delimited import read_delimited
from metadask.tables.formats.isolation import ReaderMemoryError, reader, require
from metadask.tables.formats.sheet_markup import find_markup
from metadask.tables.formats.workbook_archive import unpacked_xlsx, workbook_form

_UNSEEN_MARKUP = (
    "Only the values of this workbook could be read, so a cell shown as 55% is 0.55, and merged "
    "cells may leave gaps. If it has either, save the table alone as a new xlsx file."
)


@dataclass
class _Sheet:
    title: str
    csv: str
    others: list[str]
    notes: list[str] = field(default_factory=list)
    unsaved: str = ""  # The warning about formulas with no value.


def read_workbook(content: bytes, packed: int, options: ReadOptions, notes: list[str]) -> Contents:
    form = workbook_form(content, packed)
    sheet = _sheet(form, content, packed, options)
    choice = ""
    if sheet.others:
        choice = f"Read the sheet {quoted(sheet.title)}, not {listed(sheet.others)}. "
        choice += f"Choose with {option('sheet')}."
    notes.extend(filter(None, [choice, sheet.unsaved, *sheet.notes]))
    hint = " ".join(filter(None, [choice, sheet.unsaved]))
    with hinting(hint):
        contents = read_delimited(sheet.csv, replace(options, sep=","), notes, quote='"')
    return replace(contents, format=f"{form}, sheet {quoted(sheet.title)}", hint=hint)


def _sheet(form: str, content: bytes, packed: int, options: ReadOptions) -> _Sheet:
    if form == "xlsx" and options.release_1:
        return _streamed_sheet(content, packed, options)
    try:
        return _whole_sheet(form, content, packed, options)
    except ReaderMemoryError:
        if form != "xlsx":
            raise
        return replace(_streamed_sheet(content, packed, options), notes=[_UNSEEN_MARKUP])


def _whole_sheet(form: str, content: bytes, packed: int, options: ReadOptions) -> _Sheet:
    what, merged = f"{form} workbook", {}
    require("python-calamine", what)
    content = unpacked_xlsx(content) if form == "xlsx" else content
    with reader(content, form, what, packed) as ask:

        def rows_of(title: str) -> list[list[Any]]:
            rows, merged[title] = ask(title)
            return rows

        title, rows, others = _chosen(ask(["sheets"]), options.sheet, rows_of)
    cells = sheet_cells.as_grid(rows)
    del rows
    markup = find_markup(form, content, title, cells.shape)
    notes = [] if markup else [_UNSEEN_MARKUP]
    unsaved = sheet_cells.apply_markup(cells, markup) if markup else ""
    ranges = merged[title] or (markup.merged if markup else [])
    notes += sheet_cells.fill_merged(cells, ranges, options)
    csv = sheet_cells.as_csv(cells, packed, options.decimal or ".")
    return _Sheet(title, csv, others, notes, unsaved)


def _streamed_sheet(content: bytes, packed: int, options: ReadOptions) -> _Sheet:
    with streamed_xlsx.worksheets(content) as sheets:
        title, rows, others = _chosen(
            {title: sheet.sheet_state == "visible" for title, sheet in sheets.items()},
            options.sheet,
            lambda title: streamed_xlsx.rows_of(sheets[title], packed, options.decimal or "."),
        )
    return _Sheet(title, streamed_xlsx.as_csv(rows, packed), others)


def _chosen(
    is_visible: dict[str, bool], wanted: str | int | None, rows_of: Callable[[str], list[list[Any]]]
) -> tuple[str, list[list[Any]], list[str]]:
    """A sheet's title and rows, and the titles passed over. A cover sheet gives way to a table."""
    titles = [title for title in is_visible if is_visible[title]]
    if wanted is not None:
        titles = [_named(list(is_visible), wanted)]
    found = None
    for title in titles:
        rows = rows_of(title)
        wide = (row for row in rows if len(row) - row.count("") > 1)
        if len(list(islice(wide, 2))) == 2:
            found = title, rows
            break
        if found is None and any(len(row) > row.count("") for row in rows):
            found = title, rows
    if found is None:
        untried = [title for title in is_visible if title not in titles]
        advice = f" Choose one of {listed(untried)} with {option('sheet')}." if untried else ""
        raise MetadaskError(f"The {'file' if wanted is None else 'sheet'} holds no table.{advice}")
    return *found, [title for title in titles if title != found[0]]


def _named(titles: list[str], wanted: str | int) -> str:
    known = {str(place): title for place, title in enumerate(titles)}
    if isinstance(wanted, str):
        known |= {title.casefold(): title for title in titles}
    if (title := known.get(str(wanted).casefold())) is None:
        raise unknown_name("sheet", wanted, titles)
    return title

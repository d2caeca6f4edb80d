"""xlsx workbooks. A sheet becomes CSV, so that titles and stray cells get one treatment."""

import csv
import io
import re
import warnings
import zipfile
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.common.wording import listed, option, quoted
from metadask.tables.formats.contents import Contents, ReadOptions
from metadask.tables.formats.delimited import read_delimited
from metadask.tables.limits import check_bytes, check_shape

_ROWS_OF_A_SHEET = 2**20


def read_excel(content: bytes, packed: int, options: ReadOptions, notes: list[str]) -> Contents:
    try:
        _check_archive(content, packed)
        title, rows = _sheet_rows(content, packed, options, notes)
    except MetadaskError:
        raise
    # openpyxl passes on whatever its zip and XML parsers raise.
    except Exception as error:
        raise MetadaskError(f"The workbook is damaged or incomplete: {error}.") from error
    width = max(map(len, rows))
    check_shape(sum(map(bool, rows)), width)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(row and row + [""] * (width - len(row)) for row in rows)
    options = replace(options, sep=",")
    contents = read_delimited(text.getvalue(), options, notes, quote='"')
    return replace(contents, format=f"xlsx, sheet {quoted(title)}")


def _check_archive(content: bytes, packed: int) -> None:
    # zipfile never unpacks more than a member declares.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), packed)
        if "xl/workbook.xml" not in archive.namelist():
            raise MetadaskError("This is a zip archive, not an xlsx workbook. Unpack it first.")


def _sheet_rows(
    content: bytes, packed: int, options: ReadOptions, notes: list[str]
) -> tuple[str, list[list[str]]]:
    import openpyxl  # slow to import, and seldom needed

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        with closing(book):
            sheets = _candidates(book.worksheets, options.sheet)
            sheet, rows = _first_table(sheets, packed, options.decimal or ".")
    _note_other_sheets(sheet, [other for other in sheets if other is not sheet], notes)
    return sheet.title, rows


def _first_table(sheets: list[Any], packed: int, mark: str) -> tuple[Any, list[list[str]]]:
    """A cover sheet, with one cell to a row, gives way to a table after it."""
    narrow = None
    for sheet in sheets:
        rows = _rows(sheet, packed, mark)
        if sum(sum(map(bool, row)) > 1 for row in rows) > 1:
            return sheet, rows
        if any(rows) and narrow is None:
            narrow = sheet, rows
    if narrow is None:
        raise MetadaskError("The file holds no table.")
    return narrow


def _candidates(sheets: list[Any], wanted: str | int | None) -> list[Any]:
    if wanted is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    by_position = {str(place): sheet for place, sheet in enumerate(sheets)}
    by_title = {sheet.title.casefold(): sheet for sheet in sheets}
    found = (by_position | by_title if isinstance(wanted, str) else by_position).get(
        str(wanted).casefold()
    )
    if found is None:
        raise unknown_name("sheet", wanted, [sheet.title for sheet in sheets])
    return [found]


def _note_other_sheets(sheet: Any, others: list[Any], notes: list[str]) -> None:
    if others:
        notes.append(
            f"Read the sheet {quoted(sheet.title)}, not {listed(each.title for each in others)}. "
            f"Choose with {option('sheet')}."
        )


def _rows(sheet: Any, packed: int, mark: str) -> list[list[str]]:
    # Some writers declare too small an area, and formatting can declare a vast one.
    sheet.reset_dimensions()
    rows, size = [], 0
    for values in islice(sheet.iter_rows(values_only=True), _ROWS_OF_A_SHEET):
        row = ["" if value is None else _text(value, mark) for value in values]
        # Shared strings and skipped cells take no room in the archive.
        size += 2 * len(row) + sum(map(len, row))
        check_bytes(size, packed)
        while row and not row[-1]:
            row.pop()
        rows.append(row)
    return rows


def _text(value: Any, mark: str) -> str:
    if not isinstance(value, float):
        return str(value).replace("\r", "")
    # One more digit keeps 1.234 from passing for a thousand and more.
    return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value)).replace(".", mark)

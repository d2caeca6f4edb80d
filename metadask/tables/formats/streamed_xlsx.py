"""xlsx through openpyxl, a row at a time: slow, and blind to markup, but frugal.

Release 1 read workbooks so, and what was made from them then needs the very same cells. It also
serves a sheet whose cells lie too far apart for calamine, which holds the whole rectangle.
"""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.tables.limits import check_bytes, check_shape

_ROWS_OF_A_SHEET = 2**20


@contextmanager
def worksheets(content: bytes) -> Iterator[dict[str, Any]]:
    import openpyxl  # slow to import, and seldom needed

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            with closing(book):
                yield {sheet.title: sheet for sheet in book.worksheets}
    except MetadaskError:
        raise
    # openpyxl passes on whatever its zip and XML parsers raise.
    except Exception as error:
        raise MetadaskError(f"The xlsx workbook is damaged or incomplete: {error}.") from error


def rows_of(sheet: Any, packed: int, mark: str) -> list[list[str]]:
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


def as_csv(rows: list[list[str]], packed: int) -> str:
    n_rows, width = sum(map(bool, rows)), max(map(len, rows))
    check_shape(n_rows, width)
    check_bytes(n_rows * width, packed)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(row and row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def _text(value: Any, mark: str) -> str:
    if not isinstance(value, float):
        return str(value).replace("\r", "")
    return re.sub(r"\.\d{3}$", r"\g<0>0", repr(value)).replace(".", mark)

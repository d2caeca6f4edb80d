"""From a sheet's values to the text that it shows, with all the digits."""

import re
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, listed
from metadask.tables.formats.contents import ReadOptions
from metadask.tables.formats.dialect import find_layout, records
from metadask.tables.formats.sheet_markup import Cell, Markup
from metadask.tables.formats.tokenising import joined
from metadask.tables.limits import check_bytes, check_shape

_HEAD_ROWS = 200
_ODS_DURATION = re.compile(r"(-?)PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")
_DAY_ZERO = datetime(1899, 12, 31)


def as_grid(rows: list[list[Any]]) -> np.ndarray:
    """The values as an array of objects, with "" for an empty cell."""
    check_shape(len(rows), len(rows[0]))
    return np.array(rows, dtype=object)


def apply_markup(cells: np.ndarray, markup: Markup) -> str:
    """Write in percentages and errors. Gives the warning about formulas with no value, if any."""
    height, width = cells.shape
    for cell in markup.percentages:
        if cell[0] < height and cell[1] < width and type(cells[cell]) in (int, float):
            cells[cell] = _Percentage(f"{100 * cells[cell]:.15g}")  # 100 * 0.55 is not 55.
    for cell, text in (markup.texts | dict.fromkeys(markup.unsaved, "")).items():
        if cell[0] < height and cell[1] < width:
            cells[cell] = text
    if not markup.unsaved:
        return ""
    first_rows = {column: row for row, column in reversed(markup.unsaved)}
    headings = [_heading(cells, row, column) for column, row in sorted(first_rows.items())]
    return (
        f"The workbook has no saved value for {counted(len(markup.unsaved), 'formula')}, under "
        f"{listed(headings)}; read as missing. Recalculate it in a spreadsheet program and save it."
    )


class _Percentage(float):
    """A number that is written with a percent sign."""


def _heading(cells: np.ndarray, row: int, column: int) -> str:
    above = cells[:row, column : column + 1].ravel()[::-1]
    return next((cell for cell in above if isinstance(cell, str) and cell), f"column {column + 1}")


def fill_merged(
    cells: np.ndarray, ranges: list[tuple[Cell, Cell]], options: ReadOptions
) -> list[str]:
    """Give a merged cell's value to the cells that it covers, in the rows of data alone."""
    if not ranges:
        return []
    n_own = (cells != "").sum(axis=1)
    start, area, n_filled = _first_data_row(cells, options), 0, 0
    for (top, left), (bottom, right) in ranges:
        block = cells[top : bottom + 1, left : right + 1]
        if (area := area + block.size) > cells.size:
            raise MetadaskError("The workbook is damaged: its merged cells overlap.")
        # One cell across a row is a heading or a note.
        if top < start or block.size < 2 or block[0, 0] == "" or (right > left and n_own[top] == 1):
            continue
        # A row with nothing of its own only makes the record above it taller.
        covered = (block == "") & (n_own[top : bottom + 1, None] > 0)
        block[covered] = block[:1, 0]
        n_filled += int(covered.sum())
    if not n_filled:
        return []
    return [f"Merged cells gave their value to {counted(n_filled, 'cell')} that they cover."]


def _first_data_row(cells: np.ndarray, options: ReadOptions) -> int:
    skipped = options.skip_rows or 0
    head = cells[skipped : skipped + _HEAD_ROWS].copy()
    for cell, value in np.ndenumerate(head):
        if isinstance(value, str):
            head[cell] = " ".join(value[:100].split())  # A row must stay one line.
    found = records(as_csv(head, head.size, "."), ",", '"')
    rows = find_layout(found, options, []).rows if found else []
    return skipped + (rows[0].line - 1 if rows else 0)


def as_csv(cells: np.ndarray, packed: int, mark: str) -> str:
    """The cells as lines of CSV, with the decimal `mark`. An empty row is an empty line."""
    is_filled = cells != ""
    if not is_filled.any():
        return ""
    is_row, width = is_filled.any(axis=1), np.flatnonzero(is_filled.any(axis=0))[-1] + 1
    texts = _texts(cells[is_row, :width].ravel(), packed, mark)
    rows = pa.LargeListArray.from_arrays(np.arange(0, len(texts) + 1, width), texts)
    lines = pc.binary_join(rows, pa.scalar(",", texts.type))
    every = lines.take(pa.array(np.cumsum(is_row) - 1, mask=~is_row)).fill_null("")
    return joined(every).as_py() + "\n"


def _texts(values: np.ndarray, packed: int, mark: str) -> pa.Array:
    """Numbers are written by Arrow, all at once, and every other value once by Python."""
    kinds = np.fromiter(map(type, values), object, len(values))
    is_percentage = np.equal(kinds, _Percentage)
    is_number = np.equal(kinds, float) | np.equal(kinds, int) | is_percentage
    numbers = _numerals(values[is_number].astype(np.float64), is_percentage[is_number], mark)
    codes, distinct = pd.factorize(values[~is_number])
    others = pa.array(map(_field, distinct), pa.large_string())
    # Shared strings and merged cells take no room in the archive.
    check_bytes(len(values) + int(pc.binary_length(others).to_numpy()[codes].sum()), packed)
    places = np.cumsum(is_number) - 1
    places[~is_number] = len(numbers) + codes
    return pa.concat_arrays([numbers, others]).take(places)


def _numerals(numbers: np.ndarray, is_percentage: np.ndarray, mark: str) -> pa.Array:
    texts = pa.array(numbers).cast(pa.large_string())
    # Arrow would write a long identifier with an exponent.
    is_long = (np.abs(numbers) >= 1e9) & (np.abs(numbers) < 2**63) & (np.floor(numbers) == numbers)
    whole = pa.array(numbers[is_long].astype(np.int64)).cast(texts.type)
    texts = pc.replace_with_mask(texts, is_long, whole)
    # One more digit keeps 1.234 from passing for a thousand and more.
    texts = _appended(texts, pc.equal(pc.utf8_slice_codeunits(texts, -4, -3), "."), "0")
    texts = _appended(texts, pa.array(is_percentage), "%")
    if mark == ".":
        return texts
    return pc.replace_substring_regex(texts, r"^(.*)\.(.*)$", rf'"\1{mark}\2"')


def _appended(texts: pa.Array, where: pa.Array, ending: str) -> pa.Array:
    longer = pc.binary_join_element_wise(texts.filter(where), *pa.array([ending, ""], texts.type))
    return pc.replace_with_mask(texts, where, longer)


def _field(value: Any) -> str:
    if isinstance(value, datetime) and _DAY_ZERO < value < _DAY_ZERO + timedelta(days=31):
        value -= _DAY_ZERO  # A time of over 24 hours, in a cell that shows the clock alone.
    if isinstance(value, timedelta):
        minutes, seconds = divmod(abs(value.total_seconds()), 60)
        sign = "-" if value < timedelta(0) else ""
        return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(
            ".000"
        )
    text = str(value).replace("\r", "")
    if duration := _ODS_DURATION.fullmatch(text):  # calamine converts only those under a day.
        return duration.expand(r"\1\2:\3:\4")
    return '"' + text.replace('"', '""') + '"' if re.search('[",\n]', text) else text

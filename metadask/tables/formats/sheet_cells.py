"""From a sheet's values to the text that it shows, with all the digits."""

import re
from datetime import datetime, timedelta
from itertools import chain, repeat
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


class _Percentage(float):
    """A number that is written with a percent sign."""


_OTHER, _NUMBER, _PERCENTAGE = range(3)
_KINDS = {int: _NUMBER, float: _NUMBER, _Percentage: _PERCENTAGE}


def as_grid(rows: list[list[Any]]) -> np.ndarray:
    """The values as an array of objects, with "" for an empty cell."""
    height, width = len(rows), len(rows[0])
    check_shape(height, width)
    return np.fromiter(chain.from_iterable(rows), object, height * width).reshape(height, width)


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
    texts, places = _texts(cells.ravel(), mark)
    places = places.reshape(cells.shape)
    lengths = pc.binary_length(texts).to_numpy()[places]
    if not lengths.any():
        return ""
    is_row, width = lengths.any(axis=1), np.flatnonzero(lengths.any(axis=0))[-1] + 1
    # Shared strings and merged cells take no room in the archive.
    check_bytes(int(lengths.sum() + is_row.sum() * width), packed)
    texts = texts.take(places[is_row, :width].ravel())
    rows = pa.LargeListArray.from_arrays(np.arange(0, len(texts) + 1, width), texts)
    lines = pc.binary_join(rows, pa.scalar(",", texts.type))
    every = lines.take(pa.array(np.cumsum(is_row) - 1, mask=~is_row)).fill_null("")
    return joined(every).as_py() + "\n"


def _texts(values: np.ndarray, mark: str) -> tuple[pa.Array, np.ndarray]:
    """The different texts, and each value's place among them. Arrow writes the numbers."""
    kinds = np.frombuffer(bytes(map(_KINDS.get, map(type, values), repeat(_OTHER))), np.uint8)
    places = np.empty(len(values), np.int64)
    places[kinds == _OTHER], others = pd.factorize(values[kinds == _OTHER])
    texts = pa.array(map(_field, others), pa.large_string())
    # Beside a typed 1,5, one more digit keeps 1.234 from passing for a thousand and more.
    is_doubtful = pc.any(pc.match_substring_regex(texts, r"[.,]\d")).as_py()
    for kind, sign in ((_NUMBER, ""), (_PERCENTAGE, "%")):
        codes, numbers = pd.factorize(values[kinds == kind].astype(float), use_na_sentinel=False)
        places[kinds == kind] = len(texts) + codes
        texts = pa.concat_arrays([texts, _numerals(numbers, sign, mark, is_doubtful)])
    return texts, places


def _numerals(numbers: np.ndarray, sign: str, mark: str, is_doubtful: bool) -> pa.Array:
    texts = pa.array(numbers).cast(pa.large_string())
    # Arrow would write a long identifier with an exponent.
    is_long = (np.abs(numbers) >= 1e9) & (np.abs(numbers) < 2**63) & (np.floor(numbers) == numbers)
    if is_long.any():
        whole = pa.array(numbers[is_long].astype(np.int64)).cast(texts.type)
        texts = pc.replace_with_mask(texts, is_long, whole)
    if is_doubtful:
        texts = pc.replace_substring_regex(texts, r"(\.\d{3})$", r"\10")
    if sign:
        texts = pc.binary_join_element_wise(texts, *pa.array([sign, ""], texts.type))
    if mark != ".":
        texts = pc.replace_substring_regex(texts, r"^(.*)\.(.*)$", rf'"\1{mark}\2"')
    return texts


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

"""What a sheet's values do not show: percent formats, errors, merged cells and unsaved formulas.

calamine reads the values. It passes over these, although each changes what a cell means.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias
from xml.etree import ElementTree

Cell: TypeAlias = tuple[int, int]
"""A row and a column, from 0."""

_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}  # Built in, so a file does not spell them out.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')
_REFERENCE = re.compile(rb"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["']([A-Z]{1,3})(\d+)""")
_FORMULA_VALUE = rb"(?:\s[^>]*)?(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v(?:\s[^>]*)?>([^<]*))?"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


@dataclass
class Markup:
    percentages: list[Cell] = field(default_factory=list)
    texts: dict[Cell, str] = field(default_factory=dict)  # Shown in place of the value.
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)
    unsaved: list[Cell] = field(default_factory=list)


def find_markup(form: str, content: bytes, title: str, shape: Cell) -> Markup | None:
    """The markup of the sheet `title`, whose values fill `shape`. None if it cannot be told."""
    try:
        if form == "xls":
            return _of_xls(content, title)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if form == "ods":
                return _of_ods(archive.read("content.xml"), title, shape)
            return _of_xlsx(archive, title) if form == "xlsx" else None
    # xlrd and the zip and XML parsers raise anything, at files whose values calamine could read.
    except Exception:
        return None


def _is_percent(number_format: str) -> bool:
    return "%" in _LITERAL.sub("", number_format).split(";")[0]


def _of_xls(content: bytes, title: str) -> Markup:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        logfile=io.StringIO(),
    )
    formats = {key: each.format_str or "" for key, each in book.format_map.items()}
    is_percent = [_is_percent(formats.get(style.format_key, "")) for style in book.xf_list]
    sheet, markup = book.sheet_by_name(title), Markup()
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind == xlrd.XL_CELL_ERROR:
                markup.texts[row, column] = xlrd.error_text_from_code[sheet.cell_value(row, column)]
            elif kind == xlrd.XL_CELL_NUMBER and is_percent[sheet.cell_xf_index(row, column)]:
                markup.percentages.append((row, column))
    return markup


def _of_xlsx(archive: zipfile.ZipFile, title: str) -> Markup:
    """Few cells have markup, so searching for them is many times faster than parsing the XML."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    xml, markup = archive.read(_sheet_part(archive, book, title)), Markup()
    if styles := "|".join(_percent_styles(archive)).encode():
        styled = _in_cells(xml, rb"""s=["'](?:%b)["']""" % styles)
        markup.percentages = [cell for cell, _ in styled]
    errors = _in_cells(xml, rb"""t=["']e["'](?:[^#<]|<(?!/(?:\w+:)?c>))*+(#[^<(,)]{2,15})<""")
    if b"#" in xml:
        markup.texts = {cell: match[1].decode() for cell, match in errors}
    formulas = list(_formulas(xml))
    # XlsxWriter and its kin save 0 for every formula, and ask Excel to calculate on opening.
    is_due = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.findall("{*}calcPr"))
    are_zeros = is_due and all(value in (None, b"0") for _, value in formulas)
    markup.unsaved = [_cell(xml, start) for start, value in formulas if value is None or are_zeros]
    return markup


def _sheet_part(archive: zipfile.ZipFile, book: ElementTree.Element, title: str) -> str:
    [sheet] = [each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == title]
    [key] = [value for name, value in sheet.items() if name.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    [target] = [link.attrib["Target"] for link in links if link.get("Id") == key]
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _percent_styles(archive: zipfile.ZipFile) -> list[str]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = root.iterfind("{*}numFmts/{*}numFmt")
    formats = _PERCENT_FORMATS | {each.get("numFmtId"): each.get("formatCode", "") for each in own}
    used = [formats.get(each.get("numFmtId"), "") for each in root.iterfind("{*}cellXfs/{*}xf")]
    return [str(place) for place, code in enumerate(used) if _is_percent(code)]


def _in_cells(xml: bytes, attribute: bytes) -> Iterator[tuple[Cell, re.Match[bytes]]]:
    """The cells in whose opening tag the pattern `attribute` begins."""
    for match in re.finditer(attribute, xml):
        start = xml.rfind(b"<", 0, match.start())
        if re.fullmatch(rb"<(\w+:)?c(\s[^>]*)?\s", xml[start : match.start()]):
            yield _cell(xml, start), match


def _formulas(xml: bytes) -> Iterator[tuple[int, bytes | None]]:
    """Where each cell with a formula begins, and its saved value."""
    root = re.search(rb"<(\w+:|)sheetData", xml)
    prefix = b"<" + (root[1] if root else b"")
    for match in re.compile(prefix + b"f" + _FORMULA_VALUE).finditer(xml):
        start = xml.rfind(prefix + b"c", 0, match.start())
        is_text = re.search(rb"""t=["'](str|inlineStr)""", xml[start : match.start()])
        yield start, (match[1] or b"") if is_text else (match[1] or None)


def _cell(xml: bytes, start: int) -> Cell:
    reference = _REFERENCE.match(xml, start)
    if not reference:
        raise LookupError("a cell does not say where it lies")
    column = 0
    for letter in reference[1]:
        column = 26 * column + letter - ord("A") + 1
    return int(reference[2]) - 1, column - 1


def _of_ods(xml: bytes, title: str, shape: Cell) -> Markup:
    markup = Markup()
    if not re.search(rb"""type=["']percentage|-spanned=|:formula=""", xml):
        return markup
    for rows, columns, cell in _ods_cells(xml, title):
        first = rows.start, columns.start
        kind, text = cell.get(_OFFICE + "value-type"), "".join(cell.itertext())
        height, width = (_count(cell, f"{axis}-spanned") for axis in ("rows", "columns"))
        if height * width > 1:
            markup.merged.append((first, (first[0] + height - 1, first[1] + width - 1)))
        if kind == "percentage":
            inside = rows[: max(0, shape[0] - first[0])], columns[: max(0, shape[1] - first[1])]
            markup.percentages.extend(product(*inside))
        elif _TABLE + "formula" in cell.attrib:
            if text.startswith(("#", "Err:")) or text in ("TRUE", "FALSE"):
                markup.texts[first] = text.title() if text.isalpha() else text
            elif kind is None and not len(cell):
                markup.unsaved.append(first)
    return markup


def _ods_cells(xml: bytes, title: str) -> Iterator[tuple[range, range, ElementTree.Element]]:
    """Each cell of a sheet, with the rows and columns that it is repeated over."""
    rows, is_wanted = range(0), False
    for event, element in ElementTree.iterparse(io.BytesIO(xml), ("start", "end")):
        if event == "start" and element.tag == _TABLE + "table":
            if is_wanted:
                return
            is_wanted = element.get(_TABLE + "name") == title
        elif event == "end" and element.tag == _TABLE + "table-row":
            if is_wanted:
                rows = range(rows.stop, rows.stop + _count(element, "rows-repeated"))
                columns = range(0)
                for cell in element:
                    columns = range(columns.stop, columns.stop + _count(cell, "columns-repeated"))
                    yield rows, columns, cell
            element.clear()


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))

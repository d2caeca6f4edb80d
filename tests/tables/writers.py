"""A frame as the bytes of a file, in every format that is read."""

import gzip
import io
import struct
import tempfile
import zipfile
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import pyreadstat
import xlwt


class Percent(float):
    """A fraction that a workbook shows as a percentage."""


def rows_of(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def edited(content, edit):
    """The archive with `edit` applied to the text of each member."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return zipped({name: edit(archive.read(name).decode()) for name in archive.namelist()})


def _saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def xlsx(rows=None, merged=(), hidden=(), **sheets):
    """Each of `merged` is a first row, a last row, a first column and a last column."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, values in (sheets or {"data": rows}).items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row, cells in enumerate(values, 1):
            for column, value in enumerate(cells, 1):
                cell = sheet.cell(row, column, value)
                if isinstance(value, Percent):
                    cell.number_format = "0.0%"
    for top, bottom, left, right in merged:
        sheet.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    return _saved(book)


def strict_xlsx(rows):
    def strict(text):
        old, new = "http://schemas.openxmlformats.org/", "http://purl.oclc.org/ooxml/"
        text = text.replace(old + "spreadsheetml/2006/main", new + "spreadsheetml/main")
        return text.replace(old + "officeDocument/2006/rel", new + "officeDocument/rel")

    return edited(xlsx(rows), strict)


def xls(rows, merged=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    formats = {Percent: "0%", date: "yyyy-mm-dd", timedelta: "[h]:mm:ss", object: "General"}
    styles = {kind: xlwt.easyxf(num_format_str=code) for kind, code in formats.items()}
    for row, cells in enumerate(rows):
        for column, value in enumerate(cells):
            style = next(style for kind, style in styles.items() if isinstance(value, kind))
            if value == "#DIV/0!":
                sheet.row(row).set_cell_error(column, value)
            elif value is not None:
                days = value / timedelta(1) if isinstance(value, timedelta) else value
                sheet.write(row, column, days, style)
    sheet.merged_ranges.extend(merged)
    return _saved(book)


def ods(rows, merged=()):
    def cell(row, column, value):
        span = "".join(
            f' table:number-rows-spanned="{bottom - top + 1}"'
            f' table:number-columns-spanned="{right - left + 1}"'
            for top, bottom, left, right in merged
            if (top, left) == (row, column)
        )
        if value is None:
            return "<table:table-cell/>"
        if value == "#DIV/0!":
            stored = '"string" office:string-value="" table:formula="of:=1/0"'
        elif isinstance(value, str):
            stored = '"string"'
        elif isinstance(value, date):
            stored = f'"date" office:date-value="{value.isoformat()}"'
        elif isinstance(value, timedelta):
            hours, minutes = divmod(value // timedelta(minutes=1), 60)
            stored = f'"time" office:time-value="PT{hours:02}H{minutes:02}M00S"'
        else:
            kind = "percentage" if isinstance(value, Percent) else "float"
            stored = f'"{kind}" office:value="{value}"'
        text = f"<text:p>{escape(str(value))}</text:p>"
        return f"<table:table-cell office:value-type={stored}{span}>{text}</table:table-cell>"

    lines = ("".join(cell(i, *each) for each in enumerate(row)) for i, row in enumerate(rows))
    body = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    spaces = "".join(
        f' xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    table = f'<office:spreadsheet><table:table table:name="data">{body}</table:table>'
    content = f"<office:document-content{spaces}><office:body>{table}</office:spreadsheet>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": content + "</office:body></office:document-content>",
        }
    )


def xlsb(rows):
    """The few records of MS-XLSB that a sheet of values needs. Style 1 is a date."""

    def record(kind, body=b""):
        return (
            bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7])
            + bytes([len(body)])
            + body
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def cell(column, value):
        if isinstance(value, str):
            return record(6, struct.pack("<II", column, 0) + text(value))
        is_date = isinstance(value, date)
        number = (value - datetime(1899, 12, 30)) / timedelta(1) if is_date else value
        return record(5, struct.pack("<IId", column, is_date, number))

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1))
    sheet += record(145)
    for row, cells in enumerate(rows):
        sheet += record(0, struct.pack("<I21x", row))
        sheet += b"".join(cell(*each) for each in enumerate(cells) if each[1] is not None)
    listed = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("data"))
    styles = b"".join(record(47, struct.pack("<HH12x", 0, code)) for code in (0, 14))
    link = '<Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
    return zipped(
        {
            "xl/workbook.bin": record(131) + listed + record(144) + record(157) + record(132),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{link}</Relationships>",
            "xl/styles.bin": record(617, struct.pack("<I", 2)) + styles,
            "xl/worksheets/sheet1.bin": sheet + record(146) + record(130),
        }
    )


def statistical(form, frame, **options):
    with tempfile.TemporaryDirectory() as folder:
        getattr(pyreadstat, f"write_{form}")(frame, path := Path(folder, "table"), **options)
        return path.read_bytes()


def arff(frame):
    kinds = {"f": "numeric", "i": "numeric", "M": "date 'yyyy-MM-dd'", "O": "string"}
    head = "".join(f"@attribute {name} {kinds[each.kind]}\n" for name, each in frame.dtypes.items())
    return f"@relation r\n{head}@data\n" + frame.to_csv(index=False, header=False, na_rep="?")


def _of_rows(write):
    return lambda frame: write(rows_of(frame))


WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False),
    "csv.gz": lambda frame: gzip.compress(frame.to_csv(index=False, sep=";", decimal=",").encode()),
    "arff": arff,
    "parquet": lambda frame: frame.to_parquet(),
    **{write.__name__: _of_rows(write) for write in (xlsx, strict_xlsx, xls, xlsb, ods)},
    **{form: partial(statistical, form) for form in ("sav", "por", "dta", "sas7bdat", "xport")},
    "zsav": partial(statistical, "sav", compress=True),
}

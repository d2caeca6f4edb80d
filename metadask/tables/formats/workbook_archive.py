"""The zip archive that holds a workbook."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from metadask.common.errors import MetadaskError
from metadask.tables.limits import check_bytes

_MAIN_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def workbook_form(content: bytes, packed: int) -> str:
    """The workbook's usual extension. An archive that unpacks to too much is refused."""
    if not content.startswith(b"PK"):
        return "xls"
    with _opened(content) as archive:
        members = archive.infolist()
    # Nothing here unpacks more than a member declares, and calamine's memory is limited.
    check_bytes(sum(member.file_size for member in members), packed)
    for part, form in _MAIN_PARTS.items():
        if any(member.filename == part for member in members):
            return form
    raise MetadaskError("This is a zip archive, but no xlsx, xlsb or ods file. Unpack it first.")


def unpacked_xlsx(content: bytes) -> bytes:
    """The same workbook, laid out so that calamine reads it twice as fast.

    Each sheet is read for its values, its merged cells and its markup, but is unpacked only here.
    """
    unpacked = io.BytesIO()
    with _opened(content) as archive, zipfile.ZipFile(unpacked, "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            if name.endswith((".xml", ".rels")):
                with archive.open(name) as member:
                    xml = member.read(archive.getinfo(name).file_size)
                with copy.open(name, "w") as member:
                    member.writelines(_merged_cells_first(xml))
    return unpacked.getvalue()


def _merged_cells_first(xml: bytes) -> list[bytes | memoryview]:
    """calamine seeks this list from the top of a sheet, and would parse every cell on its way."""
    start, end = xml.find(b"<sheetData>", 0, 2**16), xml.rfind(b"</sheetData>", len(xml) // 2)
    if not 0 <= start < end:
        return [xml]
    _, opening, rest = xml[end:].partition(b"<mergeCells")
    ranges, closing, _ = rest.partition(b"</mergeCells>")
    merged = opening + ranges + closing if closing else b"<mergeCells></mergeCells>"
    return [xml[:start], merged, memoryview(xml)[start:]]


@contextmanager
def _opened(content: bytes) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield archive
    except _DAMAGE as error:
        raise MetadaskError(f"The workbook is damaged or incomplete: {error}.") from error

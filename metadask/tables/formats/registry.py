"""From a path to parsed contents. The format is told by the bytes, not by the extension."""

import gzip
import io
import re
import zlib
from pathlib import Path

from metadask.common.errors import MetadaskError
from metadask.common.wording import option
from metadask.tables.formats.arff import read_arff
from metadask.tables.formats.arff_header import is_arff
from metadask.tables.formats.contents import Contents, ReadOptions
from metadask.tables.formats.delimited import read_delimited
from metadask.tables.formats.parquet import read_parquet
from metadask.tables.formats.statistical import package_of, read_statistical
from metadask.tables.formats.workbook import read_workbook
from metadask.tables.limits import check_bytes

_CHUNK = 2**22
_SUPPORTED = "CSV, ARFF, Parquet, a workbook, or an SPSS, Stata or SAS data file"
_UNSUPPORTED = {
    rb"(?s).{12}\xc2\xea\x81\x63": "a SAS catalog of formats, which holds no rows",
    rb"\*\*COMPRESSED\*\*": "a SAS CPORT file, which only SAS can open",
    rb"(?s).{8}ENCRYPTEDSAV": "an SPSS file with a password",
    rb"RD[ABX][23]\n|X\n\0\0\0[\2\3]": "an R data file",
    rb"ARROW1\0|FEA1": "an Arrow or Feather file",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f[\x8b\x9d]": "an archive",
    rb"%PDF-": "a PDF document",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
    rb'\s*(\[\s*)?\{\s*"': "JSON",
    rb"version https://git-lfs": "a Git LFS pointer",
}


def read_contents(path: Path, options: ReadOptions, notes: list[str]) -> Contents:
    content, packed = _unpacked(path)
    if content.startswith(b"PAR1\x15"):
        return read_parquet(content, packed, options, notes)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(content, packed, options, notes)
    if package := package_of(content):
        return read_statistical(package, path, content, packed, options, notes)
    for signature, what in _UNSUPPORTED.items():
        if re.match(signature, content[:256]):
            raise MetadaskError(f"This is {what}. Save the table as {_SUPPORTED}.")
    text = _decoded(content, options.encoding)
    del content
    if is_arff(text):
        return read_arff(text, packed, options, notes)
    return read_delimited(text, options, notes)


def _unpacked(path: Path) -> tuple[bytes, int]:
    """The file's content, gunzipped if need be, and its size on disk."""
    if not path.is_file():
        raise MetadaskError("This is not a file." if path.exists() else "There is no such file.")
    packed = path.stat().st_size
    check_bytes(packed, packed)
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content, packed
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as stream:
            while unpacked.write(stream.read(_CHUNK)):
                check_bytes(unpacked.tell(), packed)
    except (OSError, EOFError, zlib.error) as error:
        raise MetadaskError(f"The gzip file is damaged or incomplete: {error}.") from error
    return unpacked.getvalue(), packed


def _decoded(content: bytes, encoding: str | None) -> str:
    """The text, with every kind of line end as a line feed."""
    advice = f"Name its encoding with {option('encoding')}, such as cp1252, latin-1 or utf-16."
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8-sig").read()
    except LookupError as error:
        raise MetadaskError(f"There is no text encoding {encoding!r}. {advice}") from error
    except UnicodeError as error:
        raise MetadaskError(f"The file is not {encoding or 'UTF-8'} text. {advice}") from error
    if text.count("\0", 0, 200) > len(text[:200]) // 4:
        raise MetadaskError(f"The file is full of NUL bytes. If it is text: {advice}")
    return text.removeprefix("\ufeff").removesuffix("\x1a")

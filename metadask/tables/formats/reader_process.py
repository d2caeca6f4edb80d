"""The program that calls the compiled readers of workbooks and of statistics packages' files.

`isolation` runs it as a script. It imports nothing of metadask, so that it starts in milliseconds.
Requests come pickled on standard input, and replies leave pickled on standard output.
"""

from __future__ import annotations

import _pickle as pickle  # Importing `pickle` and `typing` would double the time to start.
import gc
import os
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, BinaryIO


def sheets(path: str) -> Iterator[Any]:
    """First whether each worksheet is visible, and then the cells of those that are asked for."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum, load_workbook

    book = load_workbook(path)
    listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    yield {each.name: each.visible == SheetVisibleEnum.Visible for each in listed}
    with_merged = not path.endswith(".ods")  # There calamine cannot tell them.
    while True:
        sheet = book.get_sheet_by_name(_request(), load_merged_cells=with_merged)
        merged = sheet.merged_cell_ranges if with_merged else []
        yield sheet.to_python(skip_empty_area=False), merged


def variables(path: str, function: str, options: dict[str, Any]) -> Iterator[Any]:
    """The columns that a function of pyreadstat reads, and what the file says about them."""
    import pyreadstat

    read = getattr(pyreadstat, function)
    columns, about = read(path, output_format="dict", **options)
    yield columns, vars(about)


def _request() -> Any:
    return pickle.load(sys.stdin.buffer)


def _send(replies: BinaryIO, failure: str | None, reply: Any) -> None:
    pickler = pickle.Pickler(replies)
    pickler.fast = True  # Cells share nothing, so remembering each would be wasted.
    pickler.dump((failure, reply))
    replies.flush()


def main(path: str, most_bytes: int) -> None:
    with suppress(ImportError, ValueError):  # Not every system has this limit.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
    gc.disable()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a reader prints is no reply.
    try:
        name, *arguments = _request()
        for reply in sheets(path) if name == "sheets" else variables(path, *arguments):
            _send(replies, None, reply)
    except BaseException as error:  # A panic in Rust is no Exception.
        _send(replies, type(error).__name__, str(error))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

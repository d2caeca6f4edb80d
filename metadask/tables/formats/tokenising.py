"""Cutting lines of text into columns of cells, with Arrow's CSV reader."""

from collections.abc import Callable, Collection
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from metadask.common.errors import MetadaskError

_BLOCK = 2**26


def split_columns(
    body: pa.Buffer,
    width: int,
    *,
    sep: str,
    quote: str | bool,
    missing: list[str],
    on_misfit: Callable[[Any], str] | None = None,
    numeric: Collection[int] = (),
    mark: str = ".",
) -> list[pa.ChunkedArray]:
    """`width` columns of text, or float64 where `numeric`, with null for a `missing` cell."""
    names = [str(position) for position in range(width)]
    types = dict.fromkeys(names, pa.string()) | dict.fromkeys(map(str, numeric), pa.float64())
    try:
        return csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK),
            csv.ParseOptions(
                delimiter=sep,
                quote_char=quote,
                newlines_in_values=bool(quote),
                invalid_row_handler=on_misfit,
            ),
            csv.ConvertOptions(
                column_types=types,
                decimal_point=mark,
                null_values=[*missing, *(f" {text}" for text in missing)],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ).columns
    except pa.ArrowInvalid as error:
        raise MetadaskError(f"The rows cannot be split into cells: {str(error)[:200]}") from error


def as_arrow(text: str) -> pa.Array:
    return pa.array([text], pa.large_string())


def lines_of(text: str) -> pa.Array:
    return pc.split_pattern(as_arrow(text), "\n").flatten()


def joined(lines: pa.Array) -> pa.Scalar:
    everything = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(everything, pa.scalar("\n", lines.type))[0]

"""A store as long tables, a piece at a time, so that any size fits in memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr

from metadask.store import Status
from metadask.tables import spreadsheet_safe

# A table has a row for each value of the first of its variables that the store holds.
_TABLES = {
    "results": ("cv_error", "true_error", "after"),
    "scores": ("cv_score",),
    "measures": ("meta_feature",),
}
_ORIGINS = ["source", "family", "draw"]
_ROWS_AT_ONCE = 500_000
_STATUS_NAMES = np.array([status.name.lower() for status in Status], dtype=object)


def tidy_tables(results: xr.Dataset) -> dict[str, Iterator[pd.DataFrame]]:
    """By name, "results" first. Each variable goes to the first table that has its dimensions."""
    tables, left = {}, [str(name) for name in results.data_vars]
    for table, anchors in _TABLES.items():
        anchor = next((name for name in anchors if name in results), None)
        if anchor is not None and results[anchor].size:
            dims = results[anchor].dims
            names = [name for name in left if set(results[name].dims) <= set(dims)]
            names.sort(key=lambda name: (name != anchor, -results[name].ndim))
            left = [name for name in left if name not in names]
            tables[table] = _pieces(results[names], dims)
    return tables


def write_csv(pieces: Iterable[pd.DataFrame], file: IO[str]) -> None:
    for number, piece in enumerate(pieces):
        spreadsheet_safe(piece).to_csv(file, index=False, header=not number, lineterminator="\r\n")


def write_parquet(pieces: Iterator[pd.DataFrame], path: Path) -> None:
    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _pieces(results: xr.Dataset, dims: tuple[Any, ...]) -> Iterator[pd.DataFrame]:
    step = max(1, _ROWS_AT_ONCE // int(np.prod([results.sizes[dim] for dim in dims[2:]])))
    columns = [*dims[:2], *_ORIGINS, *dims[2:], *results.data_vars]
    for size in range(results.sizes["n_train"]):
        for start in range(0, results.sizes["dataset"], step):
            part = results.isel(n_train=[size], dataset=slice(start, start + step)).compute()
            frame = part.to_dataframe(dims).reset_index()[columns]
            yield frame.assign(**{str(name): _readable(frame[name]) for name in results.data_vars})


def _readable(column: pd.Series) -> pd.Series:
    """Statuses by name, and the -1 of an unwritten count as missing."""
    if str(column.name).endswith("status"):
        return pd.Series(_STATUS_NAMES[column], column.index)
    return column.astype("Int64").mask(column < 0) if column.dtype.kind == "i" else column

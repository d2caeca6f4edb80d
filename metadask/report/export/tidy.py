"""A store as long tables, a piece at a time, so that any size fits in memory.

A file or standard output gets the table ``results``, and a folder gets every table. Each row starts
with ``n_train``, ``dataset``, ``source``, ``family`` and ``draw``, and the other columns are named
as in the store.

.. table::

   ================================= ========= ===============================================
   Table                             Study     A row for each dataset and
   ================================= ========= ===============================================
   ``results``                       selection classifier and repeat
   ``results``                       bagging   classifier or ensemble
   ``results``                       transform transform, kind of rows and measure
   ``results``                       points    classifier and point
   ``scores``                        selection classifier, repeat and scorer
   ``scores``                        bagging   classifier or ensemble, and scorer
   ``estimates``                     selection classifier and procedure
   ``estimated_scores``              selection classifier, procedure and scorer
   ``measures``                      selection measure
   ``measures``                      bagging   measure
   ``with_label``, ``without_label`` points    classifier and point, with its meta-features
   ================================= ========= ===============================================

With ``--score``, ``results`` and ``estimates`` hold that scorer's values beside the errors.
Statuses are words, and a value that was not computed is empty. Kept predictions are not exported.
In CSV, text that a spreadsheet could run as a formula gets an apostrophe in front.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr

from metadask.analysis.results import read_results
from metadask.analysis.score import score_of
from metadask.store import Status
from metadask.tables import spreadsheet_safe

# A table has a row for each value of the first of its variables that the store holds.
_TABLES = {
    "results": ("cv_error", "true_error", "after", "correct"),
    "scores": ("cv_score", "true_score"),
    "estimates": ("estimated_error",),
    "estimated_scores": ("estimated_score",),
    "measures": ("meta_feature",),
    "diversity": ("diversity",),
}
_TABLES_OF_ONE_SCORER = {
    "results": ("cv_score", "true_score"),
    "estimates": ("estimated_score",),
    "measures": ("meta_feature",),
}
# A row for each meta-feature of each point would be 70 times as many, so these get a column each.
_WIDE = {"with_label": "labelled_feature", "without_label": "unlabelled_feature"}
_ORIGINS = ["source", "family", "draw"]
_ROWS_AT_ONCE = 500_000
_STATUS_NAMES = np.array([status.name.lower() for status in Status], dtype=object)


def tidy_tables(results: xr.Dataset) -> dict[str, Iterator[pd.DataFrame]]:
    """By name, "results" first. Each variable goes to the first table that has its dimensions."""
    results = read_results(results)
    layout = _TABLES
    if scorer := score_of(results).scorer:
        results, layout = results.sel(scorer=[scorer]), _TABLES_OF_ONE_SCORER
    tables, left = {}, [str(name) for name in results.data_vars]
    for table, anchors in layout.items():
        anchor = next((name for name in anchors if name in results), None)
        if anchor is not None and results[anchor].size:
            dims = results[anchor].dims
            names = [name for name in left if set(results[name].dims) <= set(dims)]
            names.sort(key=lambda name: (name != anchor, -results[name].ndim))
            left = [name for name in left if name not in names]
            tables[table] = _pieces(results, results[names])
    for name, dim in _WIDE.items():
        if name in results:
            tables[name] = _pieces(results, results[name].to_dataset(dim))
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


def _pieces(results: xr.Dataset, variables: xr.Dataset) -> Iterator[pd.DataFrame]:
    names = [str(name) for name in variables.data_vars]
    dims = variables[names[0]].dims
    step = max(1, _ROWS_AT_ONCE // math.prod(results.sizes[dim] for dim in dims[2:]))
    starts = range(0, results.sizes["dataset"], step)
    for size, start in product(range(results.sizes["n_train"]), starts):
        where = {"n_train": [size], "dataset": slice(start, start + step)}
        frame = variables.isel(where).compute().to_dataframe(dims).reset_index()
        if "point" in dims:  # Shorter tables are padded to the longest.
            lengths = results["n_points"].isel(where).squeeze("n_train").to_series()
            frame = frame[frame["point"] < frame["dataset"].map(lengths)]
        labels = frame[[*dims[:2], *_ORIGINS, *dims[2:]]]
        yield pd.concat([labels, *(_readable(frame[name]) for name in names)], axis=1)


def _readable(column: pd.Series) -> pd.Series:
    """Statuses by name, and the -1 of an unwritten count as missing."""
    if str(column.name).endswith("status") and column.dtype.kind in "iu":
        return pd.Series(_STATUS_NAMES[column], column.index, str, column.name)
    return column.astype("Int64").mask(column < 0) if column.dtype.kind == "i" else column

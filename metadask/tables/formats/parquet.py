"""Parquet files, whose own column types are trusted.

Columns of lists or records must be dropped.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from metadask.common.errors import MetadaskError
from metadask.common.wording import quoted
from metadask.tables import columns
from metadask.tables.columns import CATEGORY, DATE
from metadask.tables.formats.contents import LABELS, Contents, ReadOptions, Values, distinct_names
from metadask.tables.limits import check_bytes, check_shape, most_unpacked


def read_parquet(content: bytes, packed: int, options: ReadOptions, notes: list[str]) -> Contents:
    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        _check_size(metadata, packed)
        schema = metadata.schema.to_arrow_schema()
        stored = _stored(content, metadata, packed)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    except MetadaskError:
        raise
    except NotImplementedError as error:  # Such as polars' 128-bit integers.
        raise MetadaskError(
            f"Arrow cannot read this Parquet file: {error}. Save it as CSV."
        ) from error
    except (pa.ArrowException, OSError, ValueError) as error:
        raise MetadaskError(f"The Parquet file is damaged or incomplete: {error}") from error
    stored_names = schema.names
    kept = [p for p, name in enumerate(stored_names) if not name.startswith("__index_level_")]
    # pandas stores a named index last, where it would pass for the target.
    kept.sort(key=lambda place: stored_names[place] not in index)
    names = distinct_names([stored_names[place].strip() for place in kept], notes)

    def column(place: int, kind: str | None) -> Values:
        declared = schema.field(kept[place]).type
        if pa.types.is_nested(declared):
            raise MetadaskError(f"Column {quoted(names[place])} holds lists or records; drop it.")
        is_plain = pa.types.is_floating(declared) or pa.types.is_integer(declared)
        if is_plain and kind is None and not options.missing:  # pandas is slow for a wide table.
            return stored.column(kept[place]).to_numpy().astype(np.float64, copy=False)
        as_days = pa.types.is_time(declared) and kind != CATEGORY and not options.release_1
        series = _series(names[place], stored.column(kept[place]), as_days)
        if options.missing:
            series = series.mask(series.isin(_markers(options)))
        values = _typed(series, kind, declared)
        if isinstance(values, pd.Categorical) and not kind and not pa.types.is_dictionary(declared):
            notes.extend(columns.numbers_as_text(names[place], values.categories.tolist()))
        return values

    return Contents(names, column, "Parquet")


def _check_size(metadata: pq.FileMetaData, packed: int) -> None:
    check_shape(metadata.num_rows, metadata.num_columns)
    size = 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for place in range(group.num_columns):
            chunk = group.column(place)
            # Runs of one value take no room, so each counts as it would in CSV.
            each = max(2, metadata.schema.column(place).length)
            size += max(chunk.total_uncompressed_size, each * chunk.num_values)
    check_bytes(size, packed)


def _stored(content: bytes, metadata: pq.FileMetaData, packed: int) -> pa.Table:
    """As dictionaries, a long text that fills a column is held once. Delta encoding forbids it."""
    texts = [p for p, leaf in enumerate(metadata.schema) if leaf.physical_type == "BYTE_ARRAY"]
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    chunks = [group.column(place) for group in groups for place in texts]
    deltas = [chunk for chunk in chunks if any("DELTA" in each for each in chunk.encodings)]
    spelt_out = {chunk.path_in_schema for chunk in deltas}
    as_dictionaries = {chunk.path_in_schema for chunk in chunks} - spelt_out
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=list(as_dictionaries))
    if not deltas:
        return file.read()
    # Each text may repeat the one before at no cost, but none is longer than its chunk.
    n_rows = max(1, most_unpacked(packed) // sum(c.total_uncompressed_size for c in deltas))
    plain, size = pq.ParquetFile(pa.BufferReader(content)), 0
    for batch in plain.iter_batches(n_rows, columns=list(spelt_out), use_threads=False):
        check_bytes(size := size + batch.nbytes, packed)
    return file.read()


def _series(name: str, cells: pa.ChunkedArray, as_days: bool) -> pd.Series:
    try:
        if as_days:
            cells = cells.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
        cells.validate(full=True)
        return cells.to_pandas().rename(name)
    except (pa.ArrowException, ValueError, OverflowError, LookupError) as error:
        raise MetadaskError(f"Column {quoted(name)} cannot be read; drop it: {error}") from error


def _markers(options: ReadOptions) -> list[str | float]:
    numbers = pd.to_numeric(list(options.missing), errors="coerce")
    return [*options.missing, *numbers[~np.isnan(numbers)]]


def _typed(series: pd.Series, kind: str | None, declared: pa.DataType) -> Values:
    if kind in (None, LABELS):
        # As in text files, where True and False are words.
        is_truth = pa.types.is_boolean(declared)
        kind = CATEGORY if is_truth else columns.column_kinds(series.to_frame())[0]
    if kind == CATEGORY:
        return columns.categorical(series)
    if kind == DATE:
        return columns.dates(series.astype(object) if series.dtype == "category" else series)
    return columns.numbers(series)

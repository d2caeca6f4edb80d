"""Parquet files, whose own column types are trusted."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from metadask.common.errors import MetadaskError
from metadask.common.wording import quoted
from metadask.tables import columns
from metadask.tables.columns import CATEGORY, DATE
from metadask.tables.formats.contents import LABELS, Contents, ReadOptions, Values, distinct_names
from metadask.tables.limits import check_bytes, check_shape


def read_parquet(content: bytes, packed: int, options: ReadOptions, notes: list[str]) -> Contents:
    try:
        metadata = pq.read_metadata(pa.BufferReader(content))
        _check_size(metadata, packed)
        schema = metadata.schema.to_arrow_schema()
        # As dictionaries, a long text that fills a column is held once.
        texts = [leaf.path for leaf in metadata.schema if leaf.physical_type == "BYTE_ARRAY"]
        stored = pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts).read()
    except (pa.ArrowException, OSError) as error:
        raise MetadaskError(f"The Parquet file is damaged or incomplete: {error}") from error
    stored_names = schema.names
    kept = [p for p, name in enumerate(stored_names) if not name.startswith("__index_level_")]
    # pandas stores a named index last, where it would pass for the target.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    kept.sort(key=lambda place: stored_names[place] not in index)
    names = distinct_names([stored_names[place].strip() for place in kept], notes)

    def column(place: int, kind: str | None) -> Values:
        declared = schema.field(kept[place]).type
        if pa.types.is_nested(declared):
            raise MetadaskError(f"Column {quoted(names[place])} holds lists or records; drop it.")
        is_plain = pa.types.is_floating(declared) or pa.types.is_integer(declared)
        if is_plain and kind is None and not options.missing:  # pandas is slow for a wide table.
            return stored.column(kept[place]).to_numpy().astype(np.float64, copy=False)
        series = stored.column(kept[place]).to_pandas().rename(names[place])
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

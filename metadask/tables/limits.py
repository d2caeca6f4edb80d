"""How large a table may be, and the refusals past that.

- A file may unpack to 2 GiB.
- A gzip file, workbook, Parquet or sparse ARFF file that stands for over 128 MiB of CSV may stand
  for 300 times its own size.
- A table may have 500,000 columns and 250,000,000 cells, with sparse rows counted in full.
- After encoding, it may have 1,000,000 columns and 1,000,000,000 cells.

The readers of workbooks and of SPSS, Stata and SAS files run in a process of their own, so a file
that crashes one is merely refused. On Linux their memory is limited to 256 MiB plus 300 times the
file's size.
"""

from metadask.common.errors import MetadaskError

MOST_BYTES = 2 * 2**30
MOST_COLUMNS = 500_000
MOST_CELLS = 250_000_000
MOST_ENCODED_COLUMNS = 1_000_000
MOST_ENCODED_CELLS = 1_000_000_000

# Real tables pack 3 to 50 times. A small archive may do better without being a danger.
MOST_PACKING = 300
ALWAYS_UNPACKED = 128 * 2**20
LEAST_READER_MEMORY = 256 * 2**20


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > MOST_COLUMNS:
        raise MetadaskError(f"The table has {n_columns:,} columns; the limit is {MOST_COLUMNS:,}.")
    if n_rows * n_columns > MOST_CELLS:
        raise MetadaskError(
            f"{n_rows:,} rows of {n_columns:,} columns pass the limit of {MOST_CELLS:,} cells."
        )


def check_encoded_shape(n_rows: int, width: int) -> None:
    if width > MOST_ENCODED_COLUMNS or n_rows * width > MOST_ENCODED_CELLS:
        raise MetadaskError(
            f"With its categories encoded, the table has {n_rows:,} rows of {width:,} columns. "
            f"The limits are {MOST_ENCODED_COLUMNS:,} columns and {MOST_ENCODED_CELLS:,} cells; "
            "drop columns that have many categories."
        )


def check_bytes(unpacked: int, packed: int) -> None:
    """Refuse content of at least `unpacked` bytes that came in a file of `packed` bytes."""
    if unpacked > MOST_BYTES:
        raise MetadaskError(f"The content passes the limit of {MOST_BYTES // 2**20:,} MiB.")
    if unpacked > most_unpacked(packed):
        raise MetadaskError(
            f"The file unpacks to over {ALWAYS_UNPACKED // 2**20} MiB and over {MOST_PACKING} "
            "times its own size, the limit. If you trust it, save it uncompressed, as CSV."
        )


def most_unpacked(packed: int) -> int:
    return min(MOST_BYTES, max(ALWAYS_UNPACKED, MOST_PACKING * packed))


def reader_memory(packed: int) -> int:
    """The bytes that a compiled reader may use for a file of `packed` bytes."""
    return LEAST_READER_MEMORY + MOST_PACKING * packed

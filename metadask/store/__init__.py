"""The zarr store. Other packages use `Store` and the names below, never the modules behind them.

A study may be killed at any moment, so the store is written by these rules:

- Arrays are zarr 3 with zstd and crc32c. A chunk holds one size, one classifier, one procedure and
  a block of 2,048 datasets. Chunks of bulky variables hold part of a block, at most 1 MiB, and
  chunks that would be all padding are not written.
- ``_ledger/`` holds the manifest, the records, the locks and the source tables.
- A task saves under its block's lock: first the values, then the statuses, and then a completion
  record, whose file exists before the first status does. Only the record makes a cell done, so a
  task can be killed anywhere or run twice at once.
- The record also counts the values that each cell wrote, so that a deleted chunk shows. A reader
  looks at it only where a cell is blank, which keeps that check cheap.
- One process at a time may run, grow or repair a store. A kill releases its lock at once on a
  filesystem. On S3 the lock is a lease of 20 seconds (the Dask setting ``metadask.lease-seconds``).
  Tasks from ``to_delayed`` need only their blocks' locks, and readers need none.
- On S3, a chunk or record is replaced only if it is still the version that was read, so a late
  request cannot undo another task's values. A request that is sent again recognises its own first
  copy.
- Growth writes the manifest, then the arrays' metadata and labels, and the consolidated metadata
  last. The next run finishes a growth that was interrupted.
"""

from metadask.store.activity import Progress, RunToken
from metadask.store.blocks import Block, Piece
from metadask.store.cells import Batch
from metadask.store.damage import StoreDamagedError
from metadask.store.layout import FAULTS, Address, Cell, Layout, Pair, Status, Unit, Variable
from metadask.store.local_reads import TASK_PREFIX, cannot_read, keep_reads_local
from metadask.store.location import StorePath
from metadask.store.reading import open_results, read_failures, read_status, route_lines, verify
from metadask.store.rewriting import drop, merge
from metadask.store.status_counts import size_names, summarise_failures
from metadask.store.store import Store, StoredCell

__all__ = [
    "FAULTS",
    "TASK_PREFIX",
    "Address",
    "Batch",
    "Block",
    "Cell",
    "Layout",
    "Pair",
    "Piece",
    "Progress",
    "RunToken",
    "Status",
    "Store",
    "StoreDamagedError",
    "StorePath",
    "StoredCell",
    "Unit",
    "Variable",
    "cannot_read",
    "drop",
    "keep_reads_local",
    "merge",
    "open_results",
    "read_failures",
    "read_status",
    "route_lines",
    "size_names",
    "summarise_failures",
    "verify",
]

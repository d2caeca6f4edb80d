"""The zarr store. Other packages use `Store` and the names below, never the modules behind them."""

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

"""The zarr store: its layout, growth, locks, completion records and repair."""

from metadask.store.layout import FAULTS, Cell, Layout, Status, Unit, Variable
from metadask.store.results import open_results
from metadask.store.status_counts import read_failures, read_status, size_names, summarise_failures
from metadask.store.verification import verify

__all__ = [
    "FAULTS",
    "Cell",
    "Layout",
    "Status",
    "Unit",
    "Variable",
    "open_results",
    "read_failures",
    "read_status",
    "size_names",
    "summarise_failures",
    "verify",
]

"""Catching edits to the user's code, which no name or parameter shows, by recomputing a cell."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from distributed import Client

from metadask.common.errors import MetadaskError
from metadask.engine.computing import PackedJob, describe
from metadask.engine.sandbox import computer
from metadask.engine.window import map_unordered
from metadask.store import Cell, Status, Store, StoredCell

# Errors are counts, so unseeded code can repeat itself by chance a few times.
_CONFIRMATIONS = 5


def refuse_edited_code(job: PackedJob, client: Client | None, store: Store) -> None:
    """Recompute one stored cell of each unit that the user's code has a hand in."""
    units = [unit for unit in store.layout.units if unit.lane or store.layout.shares_user_code]
    cells = list(store.first_cells(units))
    if not cells or (client and not client.nthreads()):
        client = None  # A batch system's first worker may take hours.
    checked = map_unordered(partial(_has_changed, replace(job, raise_errors=False)), cells, client)
    found = sorted(describe(cell.unit, cell.address) for cell, changed in checked if changed)
    if found:
        raise MetadaskError(
            f"This study conflicts with the one in the store: {found[0]} no longer gives the "
            "stored result, so its code or the code that makes the data has changed. Use another "
            "store, give it a new name, or pass check_code=False to keep the stored cells."
        )


def _has_changed(job: PackedJob, stored: StoredCell) -> bool:
    with computer(job, isolate=True) as compute:

        def recompute() -> Cell:
            return compute(stored.address, [stored.unit], stored.repeats)[0]

        fresh = recompute()
        if fresh.status > Status.FALLBACK or _agrees(fresh.values, stored.values):
            return False  # A fault proves no edit, and is reported if new cells meet it too.
        return all(_agrees(recompute().values, fresh.values) for _ in range(_CONFIRMATIONS))


def _agrees(values: Mapping[str, Any], others: Mapping[str, Any]) -> bool:
    """Whether `values` are the start of `others`, to within what another processor may change."""
    for name, value in values.items():
        corner = np.asarray(others.get(name, np.nan))[tuple(map(slice, np.shape(value)))]
        if corner.shape != np.shape(value):
            return False
        if not np.allclose(value, corner, rtol=1e-4, atol=1e-6, equal_nan=True):
            return False
    return True

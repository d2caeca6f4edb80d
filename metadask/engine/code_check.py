"""Catching changes that no name or setting shows, such as edited code, by recomputing cells.

Every run recomputes one stored cell of each of the user's own estimators and measures, and of every
classifier if the universe or a scorer is the user's. When the digest of that code or a default has
changed, it recomputes up to 16 cells, once.

If a cell differs and five more computations agree with each other, the run is refused. The repeats
keep unseeded randomness from raising a false alarm. A cell that fails after a change is refused
too. With no change in sight it only draws a warning, as a service may be down.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from distributed import Client

from metadask.common.errors import MetadaskError, warn
from metadask.common.identity import Difference, Severity
from metadask.engine.computing import PackedJob, describe
from metadask.engine.sandbox import computer
from metadask.engine.window import map_unordered
from metadask.store import Cell, Status, Store, StoredCell

# Errors are counts, so unseeded code can repeat itself by chance a few times.
_CONFIRMATIONS = 5
# For the same reason, a small change leaves some cells as they were.
_CELLS_IN_DOUBT = 16

_CONFLICT = "This study conflicts with the one in the store:"


class _Outcome(Enum):
    SAME = auto()
    CHANGED = auto()
    RANDOM = auto()
    FAULT = auto()


class _Recomputed(NamedTuple):
    cell: str
    outcome: _Outcome
    cause: Any


def refuse_edited_code(job: PackedJob, client: Client | None, store: Store) -> None:
    """Recompute a stored cell of each unit with the user's code in it, and more if in doubt."""
    doubts, counts = store.doubts(), {}
    for unit in store.layout.units:
        if _texts(doubts.get(unit.key, []), Severity.DOUBT):
            counts[unit.key] = _CELLS_IN_DOUBT
        elif unit.lane or store.layout.shares_user_code:
            counts[unit.key] = 1
    cells = list(store.first_cells(counts))
    if not cells or (client and not client.nthreads()):
        client = None  # A batch system's first worker may take hours.
    found: dict[str, list[_Recomputed]] = {key: [] for key in doubts}
    varying = {variable.name for variable in store.layout.variables if variable.varies}
    recompute = partial(_recompute, replace(job, raise_errors=False), varying)
    for cell, recomputed in map_unordered(recompute, cells, client):
        found[cell.unit.key].append(recomputed)
    for key, recomputed_cells in found.items():
        _judge(sorted(recomputed_cells, key=lambda each: each.cell), doubts[key])
    if ambiguous := _ambiguous(doubts):
        warn(
            "The store does not say whether you or a new default made this change. Its cells are "
            f"kept, as those that were recomputed agree:{_listed(ambiguous)}"
        )


def refuse_ambiguous(store: Store) -> None:
    """When no cell is recomputed, what may be the user's change counts as one."""
    if ambiguous := _ambiguous(store.doubts()):
        raise MetadaskError(
            f"{_CONFLICT}{_listed(ambiguous)}\nIf a library changed its default, run once with "
            "the check of code, which compares stored cells. Otherwise give it a new name."
        )


def _judge(cells: Sequence[_Recomputed], doubts: Sequence[Difference]) -> None:
    """Refuse or warn of one unit."""
    first = {each.outcome: each for each in reversed(cells)}
    is_random = _Outcome.RANDOM in first or any(d.severity == Severity.UNSEEDED for d in doubts)
    if fault := first.get(_Outcome.FAULT):
        if _texts(doubts, Severity.UNRECORDED):
            raise _edited(f"{fault.cell} no longer gives the stored result ({fault.cause})", doubts)
        # The code is the same, so the fault lies outside, such as in a service that is down.
        warn(f"{fault.cell} has a stored result, which is kept, but now fails: {fault.cause}")
    if (changed := first.get(_Outcome.CHANGED)) and not is_random:
        raise _edited(f"{changed.cell} no longer gives the stored result", doubts)
    if (is_random or not cells) and (ambiguous := _texts(doubts, Severity.AMBIGUOUS)):
        raise MetadaskError(
            f"{_CONFLICT}{_listed(ambiguous)}\nSet the stored value, or give it a new name."
        )


def _edited(finding: str, doubts: Sequence[Difference]) -> MetadaskError:
    causes = _listed(_texts(doubts, Severity.DOUBT))
    return MetadaskError(
        f"{_CONFLICT} {finding}, so its code, a default or the code that makes the data has "
        "changed. Give it a new name, copy the store without it (`metadask drop`), use another "
        f"store, or pass check_code=False to keep the stored cells.{causes}"
    )


def _ambiguous(doubts: Mapping[str, Sequence[Difference]]) -> list[str]:
    return _texts([each for own in doubts.values() for each in own], Severity.AMBIGUOUS)


def _texts(doubts: Sequence[Difference], least: Severity) -> list[str]:
    return list(dict.fromkeys(each.text for each in doubts if each.severity >= least))


def _listed(lines: Sequence[str]) -> str:
    return "".join(f"\n  {line}" for line in lines)


def _recompute(job: PackedJob, varying: set[str], stored: StoredCell) -> _Recomputed:
    with computer(job, isolate=True) as compute:

        def recompute() -> Cell:
            (cell,) = compute(stored.address, [stored.unit], stored.repeats)
            return cell._replace(values={n: v for n, v in cell.values.items() if n not in varying})

        fresh, has_gaps = recompute(), stored.status == Status.FALLBACK
        if fresh.status > Status.FALLBACK:
            outcome = _Outcome.FAULT
        elif fresh.values and _agrees(fresh.values, stored.values, has_gaps):
            outcome = _Outcome.SAME
        elif all(_agrees(recompute().values, fresh.values) for _ in range(_CONFIRMATIONS)):
            outcome = _Outcome.CHANGED
        else:
            outcome = _Outcome.RANDOM
    return _Recomputed(describe(stored.unit, stored.address), outcome, fresh.cause)


def _agrees(values: Mapping[str, Any], others: Mapping[str, Any], has_gaps: bool = False) -> bool:
    """Whether `values` are the start of `others`, to within what another processor may change.

    A gap is a value that an earlier release could not compute, such as F1 on text labels.
    """
    for name, value in values.items():
        corner = np.asarray(others.get(name, np.nan))[tuple(map(slice, np.shape(value)))]
        if corner.shape != np.shape(value):
            return False
        is_close = np.isclose(value, corner, rtol=1e-4, atol=1e-6, equal_nan=True)
        if not (is_close | (has_gaps & np.isnan(corner))).all():
            return False
    return True

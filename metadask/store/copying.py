"""Filling a new store with the cells of others.

Stores with different scorers each hold a *part* of a cell. For every part, the outcome is that of
the store with the most repeats, and of the most successful among those. A cell is done if all its
parts are.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.store.blocks import Block, Slot, blocks_of
from metadask.store.cells import count_filled
from metadask.store.input_cells import InputCells, by_cell, cell_shape, in_repeats
from metadask.store.inputs import ABSENT, InputStore
from metadask.store.layout import Status, Variable
from metadask.store.location import Location
from metadask.store.manifest import Manifest
from metadask.store.records import Record

_SEPARATOR = "; "  # between the causes of one fallback


class _Outcomes(NamedTuple):
    """By offset. `stands[input, offset]` says whether that input's outcome counts for a part."""

    outcomes: np.ndarray
    repeats: np.ndarray
    causes: np.ndarray
    stands: np.ndarray


class Copier:
    """`incomplete` counts, by unit's name, the cells that lack a part and so are pending."""

    def __init__(self, inputs: Sequence[InputStore], location: Location, target: Manifest) -> None:
        self._inputs, self._location, self._target = inputs, location, target
        self._array = cache(location.array)
        self.incomplete: Counter[str] = Counter()

    def run(self) -> None:
        names, series, draws = self._target.datasets
        for block in blocks_of(self._location, self._target):
            n_train, datasets = self._target.sizes[block.size_position], block.span
            positions = {
                store: store.positions(names[series[datasets]].tolist(), draws[datasets])
                for store in self._inputs
                if n_train in store.manifest.sizes
            }
            copied = Record(block.lane.block_size)
            for slot in block.lane.slots:
                held = [
                    InputCells(store, slot.unit.key, n_train, own)
                    for store, own in positions.items()
                    if slot.unit.key in store.slots and (own != ABSENT).any()
                ]
                if any(each.outcomes.any() for each in held):
                    self._copy(block, slot, held, copied)
            if copied.marks:
                with block.editing() as record:
                    record.marks, record.causes = copied.marks, copied.causes

    def _copy(self, block: Block, slot: Slot, held: list[InputCells], record: Record) -> None:
        variables = block.lane.variables_of(slot.unit.axis)
        found = _outcomes(held, _holders(held, variables, self._target))
        marks = record.of(slot.unit.key)[: len(found.outcomes)]
        marks["outcome"], marks["repeats"] = found.outcomes, found.repeats
        marks["cause"] = record.number_causes(found.causes.tolist())
        is_begun = found.stands.any(axis=0)
        if lacking := np.count_nonzero(is_begun & (found.outcomes == Status.PENDING)):
            self.incomplete[slot.unit.name] += int(lacking)
        for variable in variables:
            step = self._target.chunks[variable.name][1]
            for first in np.unique(np.flatnonzero(is_begun) // step * step).tolist():
                offsets = np.arange(first, min(first + step, len(marks)))
                values = self._values(block, slot, variable, offsets, held, found)
                if (filled := count_filled(values, variable, keep=1)).any():
                    span = slice(block.first + first, block.first + first + len(offsets))
                    region: tuple[int | slice, ...] = (block.size_position, span, *slot.position)
                    self._array(variable.name)[region] = values
                    marks["filled"][offsets] += filled

    def _values(
        self,
        block: Block,
        slot: Slot,
        variable: Variable,
        offsets: np.ndarray,
        held: list[InputCells],
        found: _Outcomes,
    ) -> np.ndarray:
        """Of one chunk of datasets. What a fault left is kept only where no success has a value."""
        shape = (len(offsets), *cell_shape(variable, self._target))
        values, owners = np.full(shape, variable.fill, variable.dtype), np.full(shape, -1, np.int16)
        for number, cells in enumerate(held):
            is_success = np.isin(cells.outcomes[offsets], (Status.OK, Status.FALLBACK))
            rows = np.flatnonzero(is_success | found.stands[number, offsets])
            if not (len(rows) and cells.has(variable)):
                continue
            new, is_held = cells.read(variable, offsets[rows], self._target)
            old, owner = values[rows], owners[rows]
            # A blank counts as a value only in a cell that gives no cause for it.
            is_ok = by_cell(cells.outcomes[offsets[rows]] == Status.OK, variable)
            is_held &= is_ok | block.lane.array(variable).is_filled(new)
            is_sure = is_held & by_cell(is_success[rows], variable)
            if not variable.varies and (at := _first_difference(old, new, is_sure & (owner >= 0))):
                sides = {held[owner[at]].store: old[at], cells.store: new[at]}
                raise self._conflict(block, slot, offsets[rows[at[0]]], variable, sides)
            values[rows] = np.where(is_held & (owner < 0), new, old)
            owners[rows] = np.where(is_sure & (owner < 0), number, owner)
        # A run appends the repeats that a cell lacks, and would count these values twice.
        repeats = np.where(found.outcomes == Status.PENDING, self._target.repeats, found.repeats)
        np.copyto(values, variable.fill, "unsafe", ~in_repeats(variable, repeats[offsets], shape))
        return values

    def _conflict(
        self,
        block: Block,
        slot: Slot,
        offset: int,
        variable: Variable,
        sides: dict[InputStore, float],
    ) -> MetadaskError:
        (names, series, draws), position = self._target.datasets, block.first + offset
        table = f" of {name!r}" if (name := names[series[position]]) else ""
        found = ", ".join(f"{value:.6g} in {store}" for store, value in sides.items())
        return MetadaskError(
            f"The stores hold different values for {slot.unit.name!r} on draw {draws[position]}"
            f"{table} at n_train {self._target.sizes[block.size_position]}: {variable.name} is "
            f"{found}. Its code or a library differed, or it uses randomness that is not seeded. "
            "`metadask drop` copies a store without a classifier or a table."
        )


def _holders(
    held: Sequence[InputCells], variables: Sequence[Variable], target: Manifest
) -> list[tuple[int, ...]]:
    """For each part of a cell, the numbers of the inputs that can have it."""
    parts: list[tuple[Variable, str | None, str | None]] = []
    for variable in variables:
        parts.append((variable, None, None))
        for dim in variable.dims:
            if isinstance(labels := target.dims.get(dim), Sequence):
                parts += [(variable, dim, label) for label in labels]
    found = [tuple(n for n, each in enumerate(held) if each.has(*part)) for part in parts]
    return list(dict.fromkeys([tuple(range(len(held))), *found]))


def _outcomes(held: Sequence[InputCells], holders: Sequence[tuple[int, ...]]) -> _Outcomes:
    offsets = np.arange(len(held[0].outcomes))
    # A last input that is all pending stands for a part that no store has.
    outcomes = np.stack([*(each.outcomes for each in held), 0 * offsets])
    repeats = np.stack([*(each.repeats for each in held), 0 * offsets])
    causes = np.stack([*(each.causes for each in held), np.full(len(offsets), "", object)])
    merit = repeats * len(Status) - outcomes
    choices = [np.array([len(held), *numbers]) for numbers in holders]
    chosen = np.stack([numbers[merit[numbers].argmax(axis=0)] for numbers in choices])
    outcomes, repeats, causes = (each[chosen, offsets] for each in (outcomes, repeats, causes))

    is_whole = (outcomes != Status.PENDING).all(axis=0)
    worst = np.where(is_whole, outcomes.max(axis=0), Status.PENDING)
    cause = np.where(is_whole, causes[outcomes.argmax(axis=0), offsets], "")
    for offset in np.flatnonzero((worst == Status.FALLBACK) & (causes != cause).any(axis=0)):
        reasons = [part for each in causes[:, offset] if each for part in each.split(_SEPARATOR)]
        cause[offset] = _SEPARATOR.join(dict.fromkeys(reasons))
    stands = np.stack([(chosen == number).any(axis=0) for number in range(len(held))])
    return _Outcomes(worst, repeats.min(axis=0), cause, stands)


def _first_difference(one: np.ndarray, other: np.ndarray, where: np.ndarray) -> tuple[int, ...]:
    """Its index, or none. Floats may differ by what another processor changes."""
    if not where.any():
        return ()
    is_float = one.dtype.kind == "f"
    agrees = np.isclose(one, other, 1e-4, 1e-6, equal_nan=True) if is_float else one == other
    differs = where & ~agrees
    return tuple(map(int, np.unravel_index(differs.argmax(), one.shape))) if differs.any() else ()

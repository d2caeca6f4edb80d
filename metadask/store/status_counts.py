"""Counting cells by state, and those that did not succeed by cause, from the records alone."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from metadask.store.blocks import Block
from metadask.store.layout import Status, Unit
from metadask.store.manifest import Manifest
from metadask.store.records import Record

_GROUPING = ["status", "axis", "name", "n_train", "series", "cause"]
_VERBS = {"fallback": "fell back", "timed_out": "timed out"}
_MOST_CAUSES = 10
_MOST_NAMES = 6


class StatusCounts:
    """`by_unit` has each unit's cells by status."""

    def __init__(self, manifest: Manifest) -> None:
        self.by_unit: dict[Unit, np.ndarray] = {}
        self._manifest = manifest
        self._incidents: Counter[tuple[Any, ...]] = Counter()  # Cells by _GROUPING.
        self._examples: dict[tuple[Any, ...], tuple[str, int]] = {}

    def add(self, block: Block, record: Record, offsets: np.ndarray) -> None:
        for slot in block.lane.slots:
            statuses = record.statuses(slot.unit.key, slot.needs(block.lane.repeats))[offsets]
            cells = np.bincount(statuses, minlength=len(Status))
            self.by_unit[slot.unit] = self.by_unit.get(slot.unit, 0) + cells
            if cells[Status.OK + 1 :].any():
                self._add_incidents(block, record, slot.unit, offsets[statuses > Status.OK])

    def total(self, *axes: str | None) -> np.ndarray:
        """Cells by status, on some axes or all."""
        counts = (n for unit, n in self.by_unit.items() if not axes or unit.axis in axes)
        return sum(counts, np.zeros(len(Status), dtype=np.int64))

    def failures(self) -> pd.DataFrame:
        ranks = self._manifest.datasets.ranks() if self._incidents else np.empty(0)
        rows = [
            (*key[:-1], self._examples[key][0], cells, int(ranks[self._examples[key][1]]))
            for key, cells in self._incidents.most_common()
        ]
        return pd.DataFrame(rows, columns=[*_GROUPING, "cells", "dataset"])

    def _add_incidents(self, block: Block, record: Record, unit: Unit, offsets: np.ndarray) -> None:
        marks, (names, series, _) = record.of(unit.key)[offsets], self._manifest.datasets
        place = (unit.axis or "dataset", unit.name, self._manifest.sizes[block.size_position])
        kinds = np.stack([marks["outcome"], series[block.first + offsets], marks["cause"]], 1)
        found = np.unique(kinds, axis=0, return_index=True, return_counts=True)
        for (outcome, table, number), first, cells in zip(*found, strict=True):
            cause = record.causes[number]
            key = (Status(outcome).name.lower(), *place, names[table], _gist(cause))
            self._incidents[key] += int(cells)
            self._examples.setdefault(key, (cause, block.first + offsets[first]))


def size_names(sizes: Iterable[int], definition: Mapping[str, Any] | None) -> list[str]:
    """The `n_train` coordinate in words, since a range stands there as its high end alone.

    0 stands for all the rows that each dataset has.
    """
    size_range = (definition or {}).get("size_range")
    return [f"{size_range[0]} to {size}" if size_range else str(size or "all") for size in sizes]


def summarise_failures(failures: pd.DataFrame, definition: Mapping[str, Any] | None = None) -> str:
    """A line for each cause, faults first and the commonest of them on top."""
    groups = [rows for _, rows in failures.groupby(["status", failures["cause"].map(_gist)])]
    harmless = {"fallback", "left_out"}
    groups.sort(key=lambda rows: (rows["status"].iloc[0] in harmless, -rows["cells"].sum()))
    lines = [_describe(rows, definition) for rows in groups[:_MOST_CAUSES]]
    if len(groups) > _MOST_CAUSES:
        lines.append(
            f"... and {len(groups) - _MOST_CAUSES} more causes: see metadask.read_failures."
        )
    return "\n".join(f"  {line}" for line in lines)


def _describe(rows: pd.DataFrame, definition: Mapping[str, Any] | None) -> str:
    first = rows.iloc[0]
    tables = f" of {_some(rows['series'])}" if first["series"] else ""
    where = f"at n_train {_some(size_names(np.unique(rows['n_train']), definition))}"
    if first["status"] == "left_out":
        datasets = rows.groupby(["axis", "name"])["cells"].sum().max()
        return f"{_count(datasets, 'dataset')}{tables} left out {where}: {first['cause']}"
    return (
        f"{_count(rows['cells'].sum(), 'cell')} {_VERBS.get(first['status'], first['status'])} "
        f"({_some(rows['name'])} {where}, such as dataset {first['dataset']}): {first['cause']}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _some(values: Iterable[str]) -> str:
    names = list(dict.fromkeys(values))
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _gist(cause: str) -> str:
    return re.sub(r"0x[0-9a-f]+|-?\b\d[\d.,]*(e[-+]?\d+)?", "#", cause)

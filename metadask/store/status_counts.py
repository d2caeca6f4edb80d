"""Counting cells by state, and those that did not succeed by cause, from the records alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from metadask.store.activity import handed_over, last_error, live_progress
from metadask.store.lanes import Block, blocks_of
from metadask.store.layout import Layout, Status, Unit
from metadask.store.location import Location, StorePath
from metadask.store.manifest import FORMAT, Manifest, read_manifest
from metadask.store.records import Record

_GROUPING = ["status", "axis", "name", "n_train", "series", "cause"]
_VERBS = {"fallback": "fell back", "timed_out": "timed out"}
_MOST_CAUSES = 10
_MOST_NAMES = 6


@dataclass
class StatusCounts:
    """`counts` has each unit's cells by status; `incidents` counts cells by `_GROUPING`."""

    counts: dict[Unit, np.ndarray] = field(
        default_factory=lambda: defaultdict(lambda: np.zeros(len(Status), dtype=np.int64))
    )
    incidents: Counter[tuple[Any, ...]] = field(default_factory=Counter)
    examples: dict[tuple[Any, ...], tuple[str, int]] = field(default_factory=dict)

    def total(self, *axes: str | None) -> np.ndarray:
        """Cells by status, on some axes or all."""
        counts = (n for unit, n in self.counts.items() if not axes or unit.axis in axes)
        return sum(counts, np.zeros(len(Status), dtype=np.int64))

    def failures(self, manifest: Manifest) -> pd.DataFrame:
        ranks = manifest.datasets.ranks() if self.incidents else np.empty(0)
        rows = [
            (*key[:-1], self.examples[key][0], cells, int(ranks[self.examples[key][1]]))
            for key, cells in self.incidents.most_common()
        ]
        return pd.DataFrame(rows, columns=[*_GROUPING, "cells", "dataset"])


def count_statuses(
    location: Location, manifest: Manifest, layout: Layout | None = None
) -> StatusCounts:
    """Of the whole store, or of the cells that `layout` asks for."""
    census = StatusCounts()
    asked = manifest.datasets.among((layout or manifest).draws)
    for block in blocks_of(location, manifest, layout):
        record, offsets = block.record(), np.flatnonzero(asked[block.span])
        for slot in block.lane.slots:
            statuses = record.statuses(slot.unit.key, slot.needs(block.lane.repeats))[offsets]
            census.counts[slot.unit] += np.bincount(statuses, minlength=len(Status))
            _count_incidents(
                census, manifest, block, record, slot.unit, offsets[statuses > Status.OK]
            )
    return census


def read_failures(
    store: StorePath, *, storage_options: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """The cells of a store that fell back, failed, timed out, crashed or were left out.

    Parameters
    ----------
    store : path or str
        A folder or an ``s3://`` address.
    storage_options : mapping, optional
        Arguments for ``s3fs.S3FileSystem``.

    Returns
    -------
    pandas.DataFrame
        A row for each `status`, `axis`, `name` (of the classifier or measure), `n_train`, `series`
        (the source table) and `cause`, with the number of `cells` and one `dataset` to look at.
        Causes that differ only in their numbers count as one.
    """
    location = Location.of(store, storage_options)
    manifest = read_manifest(location)
    return count_statuses(location, manifest).failures(manifest)


def read_status(
    store: StorePath, *, storage_options: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """What a store holds and how far it has come, as plain data. Safe while a study runs."""
    location = Location.of(store, storage_options)
    manifest = read_manifest(location)
    census, running = count_statuses(location, manifest), live_progress(location)
    return {
        "store": location.url,
        "format_version": FORMAT,
        "kind": manifest.kind,
        "n_datasets": manifest.n_datasets,
        "n_train": sorted(manifest.sizes),
        "repeats": manifest.repeats,
        "complete": not census.total()[Status.PENDING],
        "cells": _by_status(census.total()),
        "units": [
            {"axis": unit.axis or "dataset", "name": unit.name, **_by_status(counts)}
            for unit, counts in census.counts.items()
        ],
        "running": running and {**asdict(running), "seconds_left": running.seconds_left},
        "detached": bool(handed_over(location)),
        "error": last_error(location),
        "failures": census.failures(manifest).to_dict("records"),
        "definition": manifest.definition,
        "versions": manifest.versions,
    }


def size_names(sizes: Iterable[int], definition: Mapping[str, Any] | None) -> list[str]:
    """The `n_train` coordinate in words, since a range stands there as its high end alone."""
    size_range = (definition or {}).get("size_range")
    return [f"{size_range[0]} to {size}" if size_range else str(size) for size in sizes]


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


def _count_incidents(
    census: StatusCounts,
    manifest: Manifest,
    block: Block,
    record: Record,
    unit: Unit,
    offsets: np.ndarray,
) -> None:
    if not len(offsets):
        return
    marks, datasets = record.of(unit.key)[offsets], manifest.datasets
    kinds = np.stack([marks["outcome"], datasets.series[block.first + offsets], marks["cause"]], 1)
    found = np.unique(kinds, axis=0, return_index=True, return_counts=True)
    for (outcome, series, number), first, cells in zip(*found, strict=True):
        cause = record.causes[number]
        place = (unit.axis or "dataset", unit.name, manifest.sizes[block.size_position])
        key = (Status(outcome).name.lower(), *place, datasets.names[series], _gist(cause))
        census.incidents[key] += int(cells)
        census.examples.setdefault(key, (cause, block.first + offsets[first]))


def _gist(cause: str) -> str:
    return re.sub(r"0x[0-9a-f]+|-?\b\d[\d.,]*(e[-+]?\d+)?", "#", cause)


def _by_status(counts: np.ndarray) -> dict[str, int]:
    return {status.name.lower(): int(counts[status]) for status in Status}

"""The manifest: everything that a store has ever been asked to hold, in the order of its axes."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.store.layout import Layout, Unit, Variable, dims_of
from metadask.store.location import LEDGER, Location

FORMAT = 1
LONGEST_NAME = 100

MANIFEST = f"{LEDGER}/manifest.json"


class Datasets(NamedTuple):
    """The series (an index into `names`) and the draw at each position of the dataset axis."""

    names: np.ndarray
    series: np.ndarray
    draws: np.ndarray

    def ranks(self) -> np.ndarray:
        """Each position's place in the order by (draw, series name): its `dataset` label."""
        ranks = np.empty(len(self.draws), dtype=np.int64)
        ranks[np.lexsort((self.series, self.draws))] = np.arange(len(ranks))
        return ranks

    def among(self, draws: Mapping[str, int]) -> np.ndarray:
        """Which positions a study with so many draws of each series asks for."""
        limits = np.array([draws.get(name, 0) for name in self.names], dtype=np.int64)
        return self.draws < limits[self.series]


@dataclass(frozen=True)
class Manifest:
    """The fields that `Layout` also has mean the same, for all studies so far together.

    Attributes
    ----------
    id : tells this store from another made later at the same path
    steps : for each growth of the dataset axis, the draws that each grown series then had
    chunks : the chunk shape of each variable
    named : how many positions have their `source` and `family` written
    name_widths : the longest `source` and `family`
    settled_repeats : the repeats that the status variables are known to account for
    redefined : keys of units with a new identity, whose records still tell of the old one
    settled : whether the arrays have caught up with this manifest
    release_1 : whether that release made the store, and so read its tables by older rules
    """

    id: str
    kind: str
    definition: Mapping[str, Any]
    block_size: int
    series: Mapping[str, Any] = field(default_factory=dict)
    steps: Sequence[Mapping[str, int]] = ()
    sizes: Sequence[int] = ()
    units: Sequence[Unit] = ()
    variables: Sequence[Variable] = field(default=(), compare=False)  # NaN fills are never equal
    chunks: Mapping[str, Sequence[int]] = field(default_factory=dict)
    status_names: Mapping[str | None, str] = field(default_factory=dict)
    repeats: int = 1
    dims: Mapping[str, Sequence[str] | int] = field(default_factory=dict)
    facts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    named: int = 0
    name_widths: Mapping[str, int] = field(default_factory=dict)
    settled_repeats: int = 1
    redefined: Sequence[str] = ()
    settled: bool = False
    release_1: bool = True

    @property
    def draws(self) -> dict[str, int]:
        return {name: count for step in self.steps for name, count in step.items()}

    @property
    def layout(self) -> Layout:
        """What all studies so far have asked for together."""
        names = [each.name for each in fields(Layout) if hasattr(self, each.name)]
        return Layout(**{name: getattr(self, name) for name in names})

    @cached_property
    def n_datasets(self) -> int:
        return sum(self.draws.values())

    @property
    def blocks(self) -> range:
        return range(-(-self.n_datasets // self.block_size))

    @cached_property
    def datasets(self) -> Datasets:
        names = sorted(self.series)
        index = {name: number for number, name in enumerate(names)}
        before: dict[str, int] = {}
        parts = [np.empty((2, 0), dtype=np.int32)]
        for step in self.steps:
            new = [np.arange(before.get(name, 0), step[name], dtype=np.int32) for name in step]
            series = np.repeat([index[name] for name in step], [len(draws) for draws in new])
            pairs = np.stack([series, np.concatenate(new)], dtype=np.int32)
            parts.append(pairs[:, np.lexsort(pairs)])
            before.update(step)
        return Datasets(np.array(names, dtype=object), *np.concatenate(parts, axis=1))

    @property
    def routes(self) -> dict[str, str]:
        """By name, of the units that have one. Release 1 recorded none."""
        return {unit.name: unit.route for unit in self.units if unit.route}

    @property
    def axes(self) -> list[str]:
        """Those with labels of their own."""
        return [axis for axis in self.status_names if axis and len(dims_of(axis)) == 1]

    def labels(self, axis: str | None) -> list[str]:
        return [unit.name for unit in self.units if unit.axis == axis]

    def write(self, location: Location) -> None:
        content = asdict(self) | {"status_names": list(self.status_names.items())}
        location.write(MANIFEST, json.dumps({"format": FORMAT, **content}).encode())


def find_manifest(location: Location) -> Manifest | None:
    """The store's manifest, or None where a store can be made. Anything else is refused."""
    text = location.read(MANIFEST)
    if text is None:
        _refuse_foreign(location)
        return None
    try:
        return _parse(json.loads(text), location)
    except MetadaskError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MetadaskError(
            f"{location.path(MANIFEST)} is damaged. Restore it from a copy; "
            "xarray.open_zarr can still read the results."
        ) from error


def has_manifest(location: Location) -> bool:
    return location.filesystem.exists(location.path(MANIFEST))


def read_manifest(location: Location) -> Manifest:
    manifest = find_manifest(location)
    if manifest is None:
        raise MetadaskError(f"There is no store at {location}.")
    return manifest


def _parse(content: dict[str, Any], location: Location) -> Manifest:
    version = content.pop("format")
    if version > FORMAT:
        raise MetadaskError(
            f"{location} has store format {version}, newer than the format {FORMAT} that this "
            "metadask reads. Upgrade metadask."
        )
    content["units"] = [Unit(**unit) for unit in content["units"]]
    content["variables"] = [
        Variable(**{**variable, "dims": tuple(variable["dims"])})
        for variable in content["variables"]
    ]
    content["status_names"] = dict(content["status_names"])
    return Manifest(**content)


def _refuse_foreign(location: Location) -> None:
    if location.is_local and os.path.isfile(location.url):
        raise MetadaskError(f"{location} is a file, not a metadask store.")
    names = location.names_in()
    if LEDGER in names and ("zarr.json" in names or "records" in location.names_in(LEDGER)):
        raise MetadaskError(
            f"{location.path(MANIFEST)} is missing. Restore it from a copy; "
            "xarray.open_zarr can still read the results."
        )
    if names and LEDGER not in names:
        raise MetadaskError(
            f"{location} is not a metadask store: it holds something else, such as "
            f"{min(names)!r}. A new store needs a new or empty folder."
        )

"""Meta-features of a dataset."""

from typing import Any

from metadask._names import load
from metadask.measures.base import Direction, Measure
from metadask.measures.member_diversity import diversity
from metadask.measures.one_table import complexity, measure
from metadask.measures.registry import MEASURES, groups, names, resolve, resolve_with_own
from metadask.measures.resampling import intervals
from metadask.measures.sample import Sample, Undefined

__all__ = [
    "MEASURES",
    "Direction",
    "Measure",
    "Sample",
    "Undefined",
    "complexity",
    "diversity",
    "groups",
    "intervals",
    "measure",
    "names",
    "resolve",
    "resolve_with_own",
    "stability",
]


def __getattr__(name: str) -> Any:
    if name != "stability":  # It reads results, so it is defined with the other analyses.
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return load(name)

"""Meta-features of a dataset."""

from metadask.measures.base import Direction, Measure
from metadask.measures.one_table import complexity, measure
from metadask.measures.registry import MEASURES, groups, names, resolve, resolve_with_own
from metadask.measures.resampling import intervals
from metadask.measures.sample import Sample, Undefined
from metadask.measures.sweep import stability

__all__ = [
    "MEASURES",
    "Direction",
    "Measure",
    "Sample",
    "Undefined",
    "complexity",
    "groups",
    "intervals",
    "measure",
    "names",
    "resolve",
    "resolve_with_own",
    "stability",
]

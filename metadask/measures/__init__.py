"""Meta-features of a dataset."""

from metadask.measures.base import Direction, Measure
from metadask.measures.one_table import measure
from metadask.measures.registry import MEASURES, groups, names, resolve
from metadask.measures.sample import Sample, Undefined

__all__ = [
    "MEASURES",
    "Direction",
    "Measure",
    "Sample",
    "Undefined",
    "groups",
    "measure",
    "names",
    "resolve",
]

"""Studies of classifier combination: bagging, and complexity before and after a transform."""

from metadask.combination.bagging import BaggingStudy
from metadask.combination.ensemble_outputs import EnsembleOutputs
from metadask.combination.findings import compare_combiners, compare_complexity
from metadask.combination.transforms import TransformStudy

__all__ = [
    "BaggingStudy",
    "EnsembleOutputs",
    "TransformStudy",
    "compare_combiners",
    "compare_complexity",
]

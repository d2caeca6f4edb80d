"""Bagging, complexity before and after a transform, and domains of competence."""

from metadask.combination.bagging import BaggingStudy
from metadask.combination.domains import Competence, competence
from metadask.combination.ensemble_outputs import EnsembleOutputs
from metadask.combination.findings import compare_combiners, compare_complexity
from metadask.combination.transforms import TransformStudy

__all__ = [
    "BaggingStudy",
    "Competence",
    "EnsembleOutputs",
    "TransformStudy",
    "compare_combiners",
    "compare_complexity",
    "competence",
]

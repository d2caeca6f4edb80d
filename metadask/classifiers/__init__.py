"""Estimators and their compiled kernels."""

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions, held_out_rows
from metadask.classifiers.fisher import Fisher
from metadask.classifiers.nearest_mean import NearestMean
from metadask.classifiers.neighbours import NearestNeighbours
from metadask.classifiers.registry import CLASSIFIERS, get, names, thesis
from metadask.classifiers.slope import sigmoid_slope

__all__ = [
    "CLASSIFIERS",
    "CompiledClassifier",
    "Fisher",
    "FoldBatch",
    "Model",
    "NearestMean",
    "NearestNeighbours",
    "Predictions",
    "get",
    "held_out_rows",
    "names",
    "sigmoid_slope",
    "thesis",
]

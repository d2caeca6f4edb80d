"""Estimators and their compiled kernels."""

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions, held_out_rows
from metadask.classifiers.fisher import Fisher
from metadask.classifiers.logistic import Logistic
from metadask.classifiers.naive_bayes import NaiveBayes
from metadask.classifiers.nearest_mean import NearestMean
from metadask.classifiers.neighbours import NearestNeighbours
from metadask.classifiers.registry import CLASSIFIERS, get, names, thesis
from metadask.classifiers.slope import sigmoid_slope
from metadask.classifiers.trees import ExtraTrees, PrunedTree, RandomForest, Tree, TreeModel

__all__ = [
    "CLASSIFIERS",
    "CompiledClassifier",
    "ExtraTrees",
    "Fisher",
    "FoldBatch",
    "Logistic",
    "Model",
    "NaiveBayes",
    "NearestMean",
    "NearestNeighbours",
    "Predictions",
    "PrunedTree",
    "RandomForest",
    "Tree",
    "TreeModel",
    "get",
    "held_out_rows",
    "names",
    "sigmoid_slope",
    "thesis",
]

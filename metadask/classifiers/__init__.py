"""Estimators and their compiled kernels."""

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions, held_out_rows
from metadask.classifiers.density_width import likelihood_width
from metadask.classifiers.fisher import Fisher
from metadask.classifiers.kernel_ridge import RidgeCommittee
from metadask.classifiers.lda import LinearDiscriminant
from metadask.classifiers.logistic import Logistic
from metadask.classifiers.naive_bayes import NaiveBayes
from metadask.classifiers.nearest_mean import NearestMean
from metadask.classifiers.neighbours import NearestNeighbours
from metadask.classifiers.parzen import Parzen
from metadask.classifiers.qda import QuadraticDiscriminant
from metadask.classifiers.registry import CLASSIFIERS, get, names, thesis
from metadask.classifiers.ripper import Ripper
from metadask.classifiers.slope import sigmoid_slope
from metadask.classifiers.stump import Stump
from metadask.classifiers.svm import LinearSVM, RadialSVM
from metadask.classifiers.trees import ExtraTrees, PrunedTree, RandomForest, Tree, TreeModel

__all__ = [
    "CLASSIFIERS",
    "CompiledClassifier",
    "ExtraTrees",
    "Fisher",
    "FoldBatch",
    "LinearDiscriminant",
    "LinearSVM",
    "Logistic",
    "Model",
    "NaiveBayes",
    "NearestMean",
    "NearestNeighbours",
    "Parzen",
    "Predictions",
    "PrunedTree",
    "QuadraticDiscriminant",
    "RadialSVM",
    "RandomForest",
    "RidgeCommittee",
    "Ripper",
    "Stump",
    "Tree",
    "TreeModel",
    "get",
    "held_out_rows",
    "likelihood_width",
    "names",
    "sigmoid_slope",
    "thesis",
]

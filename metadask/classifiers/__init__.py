"""Estimators and their compiled kernels."""

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions, held_out_rows
from metadask.classifiers.boosting.estimator import Boosting
from metadask.classifiers.gaussian.lda import LinearDiscriminant
from metadask.classifiers.gaussian.naive_bayes import NaiveBayes
from metadask.classifiers.gaussian.qda import QuadraticDiscriminant
from metadask.classifiers.kernel_ridge.committee import RidgeCommittee
from metadask.classifiers.linear.fisher import Fisher
from metadask.classifiers.linear.logistic import Logistic
from metadask.classifiers.linear.nearest_mean import NearestMean
from metadask.classifiers.neighbours.density_width import likelihood_width
from metadask.classifiers.neighbours.knn import NearestNeighbours
from metadask.classifiers.neighbours.parzen import Parzen
from metadask.classifiers.numerics.slope import sigmoid_slope
from metadask.classifiers.registry import CLASSIFIERS, get, names, thesis
from metadask.classifiers.ripper.estimator import Ripper
from metadask.classifiers.svm.estimators import LinearSVM, RadialSVM
from metadask.classifiers.trees.estimators import ExtraTrees, PrunedTree, RandomForest, Tree
from metadask.classifiers.trees.model import TreeModel
from metadask.classifiers.trees.stump import Stump

__all__ = [
    "CLASSIFIERS",
    "Boosting",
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

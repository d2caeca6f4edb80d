"""Decision trees and forests, all grown by one kernel."""

from metadask.classifiers.trees.estimators import ExtraTrees, PrunedTree, RandomForest, Tree
from metadask.classifiers.trees.model import TreeModel

__all__ = ["ExtraTrees", "PrunedTree", "RandomForest", "Tree", "TreeModel"]

"""Classifier-selection studies: their jobs and their analysis."""

from metadask.selection.evaluation import evaluate
from metadask.selection.sizes import Between
from metadask.selection.study import Study

__all__ = ["Between", "Study", "evaluate"]

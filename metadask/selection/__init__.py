"""Classifier-selection studies: their jobs and their analysis."""

from metadask.selection.evaluation import evaluate
from metadask.selection.study import Study
from metadask.selection.study_selector import StudySelector
from metadask.universes.sizes import Between

__all__ = ["Between", "Study", "StudySelector", "evaluate"]

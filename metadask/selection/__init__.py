"""Classifier-selection studies: their jobs and their analysis."""

from metadask.selection.advisor.meta_selector import MetaSelector
from metadask.selection.advisor.saved_pick import load_model
from metadask.selection.evaluation import evaluate
from metadask.selection.study import Study
from metadask.selection.study_selector import StudySelector
from metadask.universes.sizes import Between

__all__ = ["Between", "MetaSelector", "Study", "StudySelector", "evaluate", "load_model"]

"""Predicting, point by point, whether a classifier is right."""

from metadask.points.assessor import PointAssessor
from metadask.points.audit import audit_labels
from metadask.points.dynamic import DynamicSelector
from metadask.points.evaluation import evaluate_points
from metadask.points.self_training import SelfTrainer
from metadask.points.study import PointStudy

__all__ = [
    "DynamicSelector",
    "PointAssessor",
    "PointStudy",
    "SelfTrainer",
    "audit_labels",
    "evaluate_points",
]

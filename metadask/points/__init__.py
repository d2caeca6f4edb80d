"""Predicting, point by point, whether a classifier is right."""

from metadask.points.evaluation import evaluate_points
from metadask.points.study import PointStudy

__all__ = ["PointStudy", "evaluate_points"]

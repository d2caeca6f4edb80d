"""Out-of-fold and test predictions of any classifier, on the fast path where it has one."""

from metadask.crossval.estimators import (
    full_pipeline,
    is_built_in,
    named_estimators,
    resolve_estimator,
)
from metadask.crossval.metrics import METRICS, error_rate
from metadask.crossval.training_set import Fitted, OutOfFold, TrainingSet

__all__ = [
    "METRICS",
    "Fitted",
    "OutOfFold",
    "TrainingSet",
    "error_rate",
    "full_pipeline",
    "is_built_in",
    "named_estimators",
    "resolve_estimator",
]

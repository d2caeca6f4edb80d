"""Out-of-fold and test predictions of any classifier, on the fast path where it has one."""

from metadask.validation.estimators import (
    full_pipeline,
    is_built_in,
    named_estimators,
    resolve_estimator,
)
from metadask.validation.metrics import METRICS, error_rate
from metadask.validation.trial import Fitted, OutOfFold, Trial

__all__ = [
    "METRICS",
    "Fitted",
    "OutOfFold",
    "Trial",
    "error_rate",
    "full_pipeline",
    "is_built_in",
    "named_estimators",
    "resolve_estimator",
]

"""Ripper, the rule learner of Cohen (1995)."""

from metadask.classifiers.ripper.estimator import Ripper

__all__ = ["Ripper"]

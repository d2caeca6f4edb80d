"""A committee of kernel ridge classifiers, weighted by how they do on left-out rows."""

from metadask.classifiers.kernel_ridge.committee import RidgeCommittee

__all__ = ["RidgeCommittee"]

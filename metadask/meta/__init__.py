"""Grouped splits, intervals and the saved-model format."""

from metadask.meta.intervals import interval, resampled_means, totals_by_family
from metadask.meta.saved import load_arrays, load_meta_model, save_arrays
from metadask.meta.splits import family_codes, family_folds

__all__ = [
    "family_codes",
    "family_folds",
    "interval",
    "load_arrays",
    "load_meta_model",
    "resampled_means",
    "save_arrays",
    "totals_by_family",
]

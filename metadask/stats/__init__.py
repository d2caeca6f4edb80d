"""Statistics on plain arrays: splits by family, intervals and tests."""

from metadask.stats.families import family_codes, family_folds, held_out
from metadask.stats.intervals import interval, resampled_means, totals_by_family

__all__ = [
    "family_codes",
    "family_folds",
    "held_out",
    "interval",
    "resampled_means",
    "totals_by_family",
]

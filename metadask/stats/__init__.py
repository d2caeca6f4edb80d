"""Statistics on plain arrays: splits by family, intervals and tests."""

from metadask.stats.families import at_most, family_codes, family_folds, held_out
from metadask.stats.intervals import (
    family_bootstrap,
    interval,
    resampled_means,
    totals_by_family,
    with_ends,
)

__all__ = [
    "at_most",
    "family_bootstrap",
    "family_codes",
    "family_folds",
    "held_out",
    "interval",
    "resampled_means",
    "totals_by_family",
    "with_ends",
]

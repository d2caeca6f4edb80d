"""Measures as ranks, because their scales differ and several have very long tails."""

import numpy as np


def ranked(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Ranks among the rows of `reference`, standardised over those rows. NaN is the middle."""
    return np.column_stack([_column(*pair) for pair in zip(values.T, reference.T, strict=True)])


def _column(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    known = np.sort(reference[~np.isnan(reference)])

    def centred(numbers: np.ndarray) -> np.ndarray:
        twice = np.searchsorted(known, numbers, "left") + np.searchsorted(known, numbers, "right")
        return np.where(np.isnan(numbers), 0, twice - len(known))

    spread = centred(reference).std()
    return centred(values) / spread if spread else np.zeros(len(values))

"""Samples of datasets, and splits that keep related ones on one side."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metadask.common.seeds import rng_for


def family_codes(families: np.ndarray) -> np.ndarray:
    """Each name's rank among the distinct names."""
    return pd.factorize(np.asarray(families), sort=True)[0]


def family_folds(codes: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """A fold for every dataset, the same within a family. Few families each get their own."""
    present, positions = np.unique(codes, return_inverse=True)
    return (rng_for(seed, "families").permutation(len(present)) % n_folds)[positions]


def held_out(folds: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each fold with a mask of its datasets. Those of a negative fold are never held out."""
    for fold in np.unique(folds[folds >= 0]).tolist():
        yield fold, folds == fold


def at_most(datasets: np.ndarray, most: int, seed: int, label: str = "sample") -> np.ndarray:
    """All of some ascending positions, or a random `most` of them."""
    if len(datasets) <= most:
        return datasets
    return np.sort(rng_for(seed, label).choice(datasets, most, replace=False))

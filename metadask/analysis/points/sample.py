"""A sample of the points of a store, small enough to hold in memory."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from metadask.common.seeds import rng_for

MODES = {"with_label": "labelled_feature", "without_label": "unlabelled_feature"}

_CELLS_AT_ONCE = 30_000_000


class PointSample(NamedTuple):
    """Meta-level rows. `rank` is a point's place in a random order of its dataset."""

    X: np.ndarray
    right: np.ndarray
    dataset: np.ndarray
    rank: np.ndarray


def sample_points(results: xr.Dataset, mode: str, most: int, seed: int) -> PointSample:
    """Up to `most` points of each dataset, the same ones for every mode and classifier."""
    lengths, parts = results["n_points"].values, []
    step = max(1, _CELLS_AT_ONCE // (lengths.max() * results.sizes[MODES[mode]]))
    names = list(zip(results["source"].values, results["draw"].values.tolist(), strict=True))
    for first in range(0, len(lengths), step):
        some = slice(first, first + step)
        block = results[[mode, "correct"]].isel(dataset=some, point=slice(lengths[some].max()))
        X, correct = block[mode].values, block["correct"].values
        for offset, length in enumerate(lengths[some]):
            chosen = rng_for(seed, *names[first + offset]).permutation(length)[:most]
            where = np.full(len(chosen), first + offset), np.arange(len(chosen))
            parts.append((X[offset, chosen], correct[offset, chosen] == 1, *where))
    return PointSample(*map(np.concatenate, zip(*parts, strict=True)))

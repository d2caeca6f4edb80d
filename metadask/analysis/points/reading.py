"""A sample of the points of a store, small enough to hold in memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from metadask.common.errors import MetadaskError
from metadask.common.seeds import rng_for
from metadask.store import Status, open_results

MODES = {"with_label": "labelled_feature", "without_label": "unlabelled_feature"}

_CELLS_AT_ONCE = 30_000_000
_DONE = [Status.OK, Status.FALLBACK]


class PointSample(NamedTuple):
    """Meta-level rows. `rank` is a point's place in a random order of its dataset."""

    X: np.ndarray
    right: np.ndarray
    dataset: np.ndarray
    rank: np.ndarray


@dataclass(eq=False)
class Finished:
    """The datasets of a point study on which all the chosen classifiers have results."""

    results: xr.Dataset
    n_left_out: int

    @classmethod
    def of(cls, results: Any, classifiers: list[str] | None) -> "Finished":
        if not isinstance(results, xr.Dataset):
            results = open_results(results)
        if results.attrs.get("kind") != "points" or "correct" not in results:
            raise MetadaskError("These are not the results of a PointStudy.")
        if "n_train" in results.dims:
            results = results.isel(n_train=0, drop=True)
        stored = results["classifier"].values.tolist()
        if absent := [name for name in classifiers or () if name not in stored]:
            raise MetadaskError(f"The study has no classifier {absent[0]!r}. It has {stored}.")
        results = results.sel(classifier=classifiers or stored)
        done = results["status"].isin(_DONE).all("classifier") & (results["n_points"] > 0)
        return cls(results.isel(dataset=done.values), int((~done).sum()))

    def points(self, mode: str, classifier: str, most: int, seed: int) -> PointSample:
        """Up to `most` points of each dataset, the same ones for every mode and classifier."""
        results = self.results.sel(classifier=classifier)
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

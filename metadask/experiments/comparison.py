"""Our figures with their intervals, and beside the published ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.results import dataset_statuses
from metadask.stats.confidence_scores import mean_and_interval
from metadask.stats.correlation import rank_correlation
from metadask.store import Status

_ENDS = ("", " low", " high")


def score_columns(scores: xr.Dataset, names: Mapping[str, str]) -> dict[str, np.ndarray]:
    """The variables that `names` renames, each with the ends of its interval."""
    return {
        shown + end: scores[name + end.replace(" ", "_")].values.squeeze()
        for name, shown in names.items()
        for end in _ENDS
    }


def score_table(scores: xr.Dataset, names: Mapping[str, str]) -> pd.DataFrame:
    """Those columns, with a row for each selector or procedure of scores at one size."""
    dim = "selector" if "selector" in scores.dims else "procedure"
    return pd.DataFrame(score_columns(scores, names), scores.indexes[dim])


def mean_columns(name: str, values: np.ndarray, results: Any, seed: int = 0) -> dict[str, Any]:
    """The mean of ``values[dataset, ...]``, with an interval over the families of `results`."""
    ends = mean_and_interval(values, results["family"].values, seed)
    return {name + suffix: end for suffix, end in zip(_ENDS, ends, strict=True)}


def correlation_columns(
    name: str, x: np.ndarray, y: np.ndarray, results: Any, seed: int = 0
) -> dict[str, float]:
    """The `rank_correlation`, with an interval over the families of `results`."""
    ends = rank_correlation(x, y, results["family"].values, seed)
    return {name + suffix: end for suffix, end in zip(_ENDS, ends, strict=True)}


def beside(
    published: Mapping[str, float | None], scores: xr.Dataset, name: str = "selection_error"
) -> pd.DataFrame:
    """A row for each selector that `published` names, from scores at one size."""
    thesis = pd.Series(published, dtype=float).rename_axis("selector").to_frame("thesis")
    return thesis.assign(**score_columns(scores.sel(selector=list(published)), {name: "ours"}))


def counted(scores: xr.Dataset) -> str:
    return f"{int(scores['n_datasets'].max()):,} datasets"


def counted_with_families(scores: xr.Dataset) -> str:
    return f"{counted(scores)} in {int(scores['n_families'].max()):,} families"


def counted_results(results: xr.Dataset) -> str:
    families = results["family"].values[dataset_statuses(results) == Status.OK]
    return f"{len(families):,} datasets in {len(np.unique(families)):,} families"

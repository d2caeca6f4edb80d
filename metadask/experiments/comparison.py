"""Our figures with their intervals, and beside the published ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.stats.confidence_scores import mean_and_interval

_ENDS = ("", " low", " high")


def score_columns(scores: xr.Dataset, names: Mapping[str, str]) -> dict[str, np.ndarray]:
    """The variables that `names` renames, each with the ends of its interval."""
    return {
        shown + end: scores[name + end.replace(" ", "_")].values.squeeze()
        for name, shown in names.items()
        for end in _ENDS
    }


def mean_columns(name: str, values: np.ndarray, results: Any, seed: int = 0) -> dict[str, Any]:
    """The mean of ``values[dataset, ...]``, with an interval over the families of `results`."""
    ends = mean_and_interval(values, results["family"].values, seed)
    return {name + suffix: end for suffix, end in zip(_ENDS, ends, strict=True)}


def beside(
    published: Mapping[str, float | None], scores: xr.Dataset, name: str = "selection_error"
) -> pd.DataFrame:
    """A row for each selector that `published` names, from scores at one size."""
    thesis = pd.Series(published, dtype=float).rename_axis("selector").to_frame("thesis")
    return thesis.assign(**score_columns(scores.sel(selector=list(published)), {name: "ours"}))


def counted(scores: xr.Dataset) -> str:
    return f"{int(scores['n_datasets'].max()):,} datasets"

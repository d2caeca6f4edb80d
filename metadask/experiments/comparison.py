"""Our figures beside the published ones."""

from collections.abc import Mapping

import pandas as pd
import xarray as xr


def beside(
    published: Mapping[str, float | None], scores: xr.Dataset, name: str = "selection_error"
) -> pd.DataFrame:
    """A row for each selector that `published` names, from scores at one size."""
    ours = scores.sel(selector=list(published)).squeeze("n_train")
    columns = {
        "thesis": pd.array(list(published.values()), dtype=float),
        "ours": ours[name].values,
        "ours low": ours[f"{name}_low"].values,
        "ours high": ours[f"{name}_high"].values,
    }
    return pd.DataFrame(columns, index=pd.Index(list(published), name="selector"))


def counted(scores: xr.Dataset) -> str:
    return f"{int(scores['n_datasets'].max()):,} datasets"

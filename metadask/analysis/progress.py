"""How far a study has come, from the statuses in its results."""

import pandas as pd
import xarray as xr

from metadask.store import Status

_AXES = ("classifier", "transform", "feature")
_OVER = ["n_train", "dataset"]
_NO_VALUE = ["pending", "left_out"]


def cell_counts(results: xr.Dataset) -> pd.DataFrame:
    """Cells by status, in the rows of ``metadask status``."""
    tables = {}
    for variable in ("status", "feature_status", "dataset_status"):
        if variable in results and results[variable].size:
            marks = results[variable].reset_coords(drop=True)
            axis = next((dim for dim in _AXES if dim in marks.dims), "dataset")
            counts = {each.name.lower(): (marks == each).sum(_OVER) for each in Status}
            total = xr.Dataset(counts).compute()
            tables[axis] = (total if total.dims else total.expand_dims(name=[axis])).to_dataframe()
    return pd.concat(tables, names=["axis", "name"])


def unsuccessful(counts: pd.DataFrame) -> pd.DataFrame:
    """The rows and columns that show something other than success."""
    troubled = counts[counts["ok"] < counts.sum(axis=1)]
    return troubled.loc[:, troubled.any() | (troubled.columns == "ok")]


def started(results: xr.Dataset, counts: pd.DataFrame) -> xr.Dataset:
    """Without what was added to a store but has no value yet, as it would hold up the rest."""
    waiting = counts.index[(counts["pending"] > 0) & ~counts.drop(columns=_NO_VALUE).any(axis=1)]
    for axis, name in waiting:
        if axis in _AXES:
            results = results.drop_sel({axis: name})
    return results

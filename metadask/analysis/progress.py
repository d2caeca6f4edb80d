"""How far a study has come, from the statuses in its results."""

import numpy as np
import pandas as pd
import xarray as xr

from metadask.store import Status

_AXES = ("classifier", "transform", "feature")
_OVER = ["n_train", "dataset"]
_NO_VALUE = [Status.PENDING, Status.LEFT_OUT]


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


def unstarted(results: xr.Dataset) -> dict[str, list[str]]:
    """By axis, what was added to a store but has no value yet, and would hold up the rest."""
    found = {}
    for variable in ("status", "feature_status"):
        if variable not in results or not results[variable].size:
            continue
        marks = results[variable].reset_coords(drop=True)
        over = [dim for dim in _OVER if dim in marks.dims]
        # One dataset is enough to clear most, which spares reading every status.
        first = marks.isel(dict.fromkeys(over, 0)).values
        for axis in set(_AXES).intersection(marks.dims):
            if (doubtful := np.isin(first, _NO_VALUE)).any():
                rest = marks.isel({axis: doubtful})
                waiting = rest.isin(_NO_VALUE).all(over) & (rest == Status.PENDING).any(over)
                found[axis] = rest[axis].values[waiting.values].tolist()
    return {axis: names for axis, names in found.items() if names}

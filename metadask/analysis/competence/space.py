"""A study's datasets as points in measure space, each with its classifiers' true errors."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.results import opened
from metadask.common.checks import one_of
from metadask.common.errors import MetadaskError, warn
from metadask.common.seeds import rng_for
from metadask.measures import groups
from metadask.store import Status

_DID_NOT_FIT = [Status.FAILED, Status.TIMED_OUT, Status.CRASHED]


class Space(NamedTuple):
    """The frames have a row for each dataset."""

    n_train: int
    origins: pd.DataFrame
    values: pd.DataFrame
    errors: pd.DataFrame


def read_space(
    results: Any, measures: Any, classifiers: Any, n_train: int | None, most: int, seed: int
) -> Space:
    """At most `most` of the finished datasets, and the measures that vary among them."""
    part = _narrowed(results, measures, classifiers, n_train)
    errors = _true_errors(part)
    usable = np.flatnonzero(errors.notnull().all("classifier").values & ~_pending(part))
    if not len(usable):
        raise MetadaskError(
            f"No dataset has an error for every classifier at n_train = {int(part['n_train'])}."
        )
    if len(usable) > most:
        usable = np.sort(rng_for(seed, "sample").choice(usable, most, replace=False))
    part = part.assign(true_error=errors).isel(dataset=usable)
    values, truth = (
        part[name].transpose("dataset", ...).to_dataframe()[name].unstack(sort=False)
        for name in ("meta_feature", "true_error")
    )
    origins = pd.DataFrame({name: part[name].values for name in ("source", "family")}, truth.index)
    return Space(int(part["n_train"]), origins, _varying(values), truth)


def _narrowed(results: Any, measures: Any, classifiers: Any, n_train: int | None) -> xr.Dataset:
    whole = opened(results, "n_train", "classifier", "feature")
    if "true_error" not in whole or "classifier" not in whole.dims:
        raise MetadaskError("These are not the results of a Study or a BaggingStudy.")
    if "meta_feature" not in whole or not whole.sizes["feature"]:
        raise MetadaskError(
            'These results hold no measures. Run the study with measures=["complexity"].'
        )
    sizes = whole["n_train"].values.tolist()
    if n_train is not None and n_train not in sizes:
        raise MetadaskError(f"n_train must be one of the stored sizes {sizes}, not {n_train!r}.")
    return whole.sel(
        n_train=min(sizes) if n_train is None else n_train,
        classifier=_chosen("classifier", classifiers, whole["classifier"], {}),
        feature=_chosen("measure", measures, whole["feature"], groups()),
    )


def _chosen(kind: str, wanted: Any, axis: xr.DataArray, sets: dict[str, list[str]]) -> list[str]:
    stored = axis.values.tolist()
    if wanted is None:
        return stored
    members = {name: [each for each in group if each in stored] for name, group in sets.items()}
    known = {name: [name] for name in stored}
    known |= {name: found for name, found in members.items() if found and name not in known}
    listed = [wanted] if isinstance(wanted, str) or not np.iterable(wanted) else wanted
    chosen = [each for name in listed for each in known[one_of(kind, name, known)]]
    if not chosen:
        raise MetadaskError(f"Give at least one {kind}.")
    return list(dict.fromkeys(chosen))


def _true_errors(part: xr.Dataset) -> xr.DataArray:
    """As in `evaluate`, a classifier that failed to fit counts as the majority-class rule."""
    fitted = ~part["status"].isin(_DID_NOT_FIT)
    return part["true_error"].where(fitted, part.get("majority_true_error", np.nan))


def _pending(part: xr.Dataset) -> np.ndarray:
    pending = np.zeros(part.sizes["dataset"], bool)
    for name, dim in (("status", "classifier"), ("feature_status", "feature")):
        if name in part:
            pending |= (part[name] == Status.PENDING).any(dim).values
    if pending.any():
        warn(f"{pending.sum():,} datasets are still pending, and are left out.")
    return pending


def _varying(values: pd.DataFrame) -> pd.DataFrame:
    varying = values.loc[:, values.nunique() > 1]
    if varying.columns.empty:
        raise MetadaskError("None of the measures varies between the datasets.")
    return varying.rename_axis(columns="measure")

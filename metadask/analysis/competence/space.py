"""A study's datasets as points in measure space, each with its classifiers' true errors."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.analysis.results import (
    chosen,
    chosen_size,
    dataset_statuses,
    losses,
    read_results,
    require_finished,
    stored_measures,
    warn_of_pending,
)
from metadask.common.errors import MetadaskError
from metadask.measures import groups
from metadask.stats import at_most
from metadask.store import Status


def read_space(
    results: Any, measures: Any, classifiers: Any, n_train: int | None, most: int, seed: int
) -> tuple[int, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The size; and for at most `most` finished datasets their origins, measures and errors."""
    results = read_results(results, "selection", "bagging", classifiers=classifiers)
    measures = chosen("measure", measures, stored_measures(results), groups())
    size = chosen_size(results, n_train)
    part = results.sel(n_train=size, feature=measures)
    errors, statuses = losses(part, "true"), dataset_statuses(part, measures)
    require_finished(part, statuses)
    warn_of_pending(statuses)
    known = errors.notnull().all("classifier").values
    usable = np.flatnonzero(known & (statuses != Status.PENDING))
    if not len(usable):
        raise MetadaskError(f"No dataset has an error for every classifier at n_train = {size}.")
    part = part.assign(true_error=errors).isel(dataset=at_most(usable, most, seed))
    values, truth = (
        part[name].transpose("dataset", ...).to_dataframe()[name].unstack(sort=False)
        for name in ("meta_feature", "true_error")
    )
    origins = pd.DataFrame({name: part[name].values for name in ("source", "family")}, truth.index)
    return size, origins, _varying(values), truth


def _varying(values: pd.DataFrame) -> pd.DataFrame:
    varying = values.loc[:, values.nunique() > 1]
    if varying.columns.empty:
        raise MetadaskError("None of the measures varies between the datasets.")
    return varying.rename_axis(columns="measure")

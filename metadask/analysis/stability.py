"""How measures behave as the sample grows, read from a study over several sizes."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.results import read_results, stored_measures
from metadask.common.errors import MetadaskError

_DESCRIPTIONS = {
    "mean": "Mean over the source's datasets",
    "spread": "Standard deviation over the source's datasets",
    "bias": "Mean difference from the same dataset at the reference size",
    "bias_error": "Standard error of the bias",
    "rmse": "Root mean square difference from the same dataset at the reference size",
    "n_datasets": "Datasets that have a value",
    "reference_size": "Largest size at which the source has a value",
}


def stability(results: Any) -> xr.Dataset:
    """Each stored measure's bias and spread against the sample size.

    A measure of few rows is noisy, and often biased. The largest size stands for the truth, so make
    it large. If a universe draws its parameters at random, `spread` includes the differences
    between its problems, while `bias` and `rmse` do not.

    Parameters
    ----------
    results : the results of a study, or the path of its store
        With `measures` and at least two sizes. Pending datasets and undefined values are left out.

    Returns
    -------
    xarray.Dataset
        Over `source`, `n_train` and `feature`: `mean`, `spread` (the standard deviation), `bias`
        with its standard error `bias_error`, `rmse` and `n_datasets`. Bias and `rmse` compare each
        dataset with itself at `reference_size`, the largest size that its source has.

    Examples
    --------
    >>> found = md.measures.stability(results)
    >>> found.spread.sel(feature="N3").to_pandas().round(2)
    n_train     20    50
    source
    banana    0.10  0.06
    gaussian  0.16  0.06
    """
    results = read_results(results)
    measures = stored_measures(results)
    if results.sizes.get("n_train", 1) < 2:
        raise MetadaskError(
            "Stability compares sizes, and these results have one. "
            "Run the study with several, such as n_train=[20, 50, 100, 1000]."
        )
    stored = results["meta_feature"].sortby("n_train").transpose("dataset", "n_train", "feature")
    codes, sources = pd.factorize(results["source"].to_numpy(), sort=True)
    # One measure is in memory at a time.
    features = [
        _summarise(stored.isel(feature=position).to_numpy(), codes, stored["n_train"].to_numpy())
        for position in range(len(measures))
    ]
    dims = ("feature", "source", "n_train")
    variables = {}
    for name, description in _DESCRIPTIONS.items():
        values = np.stack([summary[name] for summary in features])
        variables[name] = (dims[: values.ndim], values, {"description": description})
    labels = [stored["feature"].to_numpy(), sources, stored["n_train"].to_numpy()]
    table = xr.Dataset(variables, dict(zip(dims, labels, strict=True)))
    return table.transpose("source", "n_train", "feature")


def _summarise(values: np.ndarray, sources: np.ndarray, sizes: np.ndarray) -> dict[str, np.ndarray]:
    """Statistics by source and size of ``values[dataset, size]``."""
    by_source = pd.DataFrame(values).groupby(sources)
    counts = by_source.count().to_numpy()
    largest = len(sizes) - 1 - (counts[:, ::-1] > 0).argmax(axis=1)
    gaps = pd.DataFrame(values - np.take_along_axis(values, largest[sources, None], axis=1))
    return {
        "mean": by_source.mean().to_numpy(),
        "spread": by_source.std().to_numpy(),
        "bias": gaps.groupby(sources).mean().to_numpy(),
        "bias_error": gaps.groupby(sources).sem().to_numpy(),
        "rmse": np.sqrt((gaps**2).groupby(sources).mean().to_numpy()),
        "n_datasets": counts,
        "reference_size": sizes[largest],
    }

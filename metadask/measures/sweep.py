"""How measures behave as the sample grows, read from a study over several sizes."""

import numpy as np
import pandas as pd
import xarray as xr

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


def stability(results: xr.Dataset) -> xr.Dataset:
    """Each stored measure's bias and spread against the sample size.

    Parameters
    ----------
    results : xarray.Dataset
        From `Study.run` or `open_results`, with `measures` and at least two sizes in `n_train`.
        Pending datasets and undefined values are left out.

    Returns
    -------
    xarray.Dataset
        Over `source`, `n_train` and `feature`: `mean`, `spread` (the standard deviation), `bias`
        with its standard error `bias_error`, `rmse` and `n_datasets`. Bias and `rmse` compare each
        dataset with itself at `reference_size`, the largest size that its source has.
    """
    stored = _stored_measures(results)
    codes, sources = pd.factorize(results["source"].to_numpy(), sort=True)
    # One measure is in memory at a time.
    features = [
        _summarise(stored.isel(feature=position).to_numpy(), codes, stored["n_train"].to_numpy())
        for position in range(stored.sizes["feature"])
    ]
    dims = ("feature", "source", "n_train")
    variables = {}
    for name, description in _DESCRIPTIONS.items():
        values = np.stack([summary[name] for summary in features])
        variables[name] = (dims[: values.ndim], values, {"description": description})
    labels = [stored["feature"].to_numpy(), sources, stored["n_train"].to_numpy()]
    table = xr.Dataset(variables, dict(zip(dims, labels, strict=True)))
    return table.transpose("source", "n_train", "feature")


def _stored_measures(results: xr.Dataset) -> xr.DataArray:
    if not isinstance(results, xr.Dataset):
        raise MetadaskError(
            f"stability takes a study's results, as open_results gives them, not {results!r:.60}."
        )
    if "meta_feature" not in results or not results.sizes["feature"]:
        raise MetadaskError("These results hold no measures. Run the study with measures=[...].")
    if results.sizes.get("n_train", 1) < 2:
        raise MetadaskError(
            "Stability compares sizes, and these results have one. "
            "Run the study with several, such as n_train=[20, 50, 100, 1000]."
        )
    return results["meta_feature"].sortby("n_train").transpose("dataset", "n_train", "feature")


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

"""Results as the analyses of this package read them."""

from typing import Any

import xarray as xr

from metadask.store import open_results


def opened(results: Any, *dims: str) -> xr.Dataset:
    """From a store's path or a dataset, with those of `dims` that `sel` may have dropped."""
    if not isinstance(results, xr.Dataset):
        results = open_results(results)
    dropped = [dim for dim in dims if dim in results.coords and dim not in results.dims]
    return results.expand_dims(dropped)

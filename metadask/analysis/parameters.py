"""The parameters that searches chose, from a study with ``keep_params=True``."""

import json
from typing import Any

import numpy as np
import pandas as pd

from metadask.analysis.results import read_results
from metadask.common.errors import MetadaskError

_INDEX = ("n_train", "dataset", "classifier")


def best_params(results: Any) -> pd.DataFrame:
    """What each search chose when it was fitted on all the training rows.

    Parameters
    ----------
    results : a store, or its `xarray.Dataset`

    Returns
    -------
    pandas.DataFrame
        A row for each `n_train`, `dataset` and `classifier` that is a search, and a column for
        each parameter. A value that JSON cannot hold, such as an estimator, is given as text.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 31]}, cv=3)
    >>> study = md.Study("banana", {"knn": search}, n_datasets=2, repeats=1, keep_params=True)
    >>> md.best_params(study.run("search.zarr"))["n_neighbors"].tolist()
    [1, 1]
    """
    results = read_results(results, "selection")
    if "best_params" not in results:
        raise MetadaskError(
            "These results hold no parameters. Run the study with keep_params=True."
        )
    stored = results["best_params"]
    stored = stored.expand_dims([dim for dim in _INDEX if dim not in stored.dims])
    texts = stored.transpose(*_INDEX, "byte").values
    places = np.nonzero(texts[..., 0])
    labels = [results[dim].values[own] for dim, own in zip(_INDEX, places, strict=True)]
    chosen = [json.loads(text.tobytes().rstrip(b"\0")) for text in texts[places]]
    return pd.DataFrame(chosen, pd.MultiIndex.from_arrays(labels, names=_INDEX))

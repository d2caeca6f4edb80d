"""The evidence on new datasets, from features and estimates that were computed elsewhere."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metadask.analysis.imports.columns import flat, numbers
from metadask.analysis.selection.evidence import CV_ERROR, Evidence
from metadask.common.errors import MetadaskError
from metadask.common.wording import listed


def given_estimates(
    estimates: pd.DataFrame | None, datasets: pd.Index, classifiers: Sequence[str]
) -> np.ndarray:
    """``[dataset, classifier]``, in the units of the estimates."""
    if not isinstance(estimates, pd.DataFrame) or not estimates.index.equals(datasets):
        raise MetadaskError(
            "This selector learned from CV estimates. Pass estimates=, a DataFrame with the index "
            "of the features and a column for each classifier."
        )
    table = flat(estimates, "estimates").rename(columns=str)
    values = np.column_stack([numbers(table, name) for name in classifiers])
    if np.isnan(values).any():
        raise MetadaskError("estimates needs a finite value for each dataset and classifier.")
    return values


def given_evidence(
    table: pd.DataFrame, names: Sequence[str], classifiers: Sequence[str], cv: np.ndarray
) -> Evidence:
    """With the meta-features `names`, in that order."""
    table = table.rename(columns=str)
    origins = {name: name if name in table else name.partition("=")[0] for name in names}
    origins.pop(CV_ERROR, None)
    if absent := sorted(set(origins.values()) - set(table)):
        raise MetadaskError(
            f"The selector also learned from {listed(absent)}, which features lacks."
        )
    values = {
        name: numbers(table, name)
        if name == origin
        else (table[origin].astype(str) == name.partition("=")[2]).where(table[origin].notna())
        for name, origin in origins.items()
    }
    by_dataset = {name: column.to_numpy(float) for name, column in values.items()}
    return Evidence(classifiers, cv, {CV_ERROR: cv} if CV_ERROR in names else {}, by_dataset)

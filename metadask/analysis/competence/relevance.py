"""Which measures matter, and which only repeat others."""

import numpy as np
import pandas as pd

from metadask.analysis.competence.regression import HeldOut

_REDUNDANT = 0.9


def relevance(held_out: HeldOut, ranks: pd.DataFrame) -> pd.DataFrame:
    """A row a measure, from the one that alone says most about the gaps to the least."""
    table = pd.DataFrame(index=ranks.columns)
    every = range(len(table))
    for prefix, of_gaps in (("", False), ("gap_", True)):
        whole = held_out.pooled_r2(every, of_gaps=of_gaps)
        table[f"{prefix}r2_alone"] = [held_out.pooled_r2([m], of_gaps=of_gaps) for m in every]
        table[f"{prefix}r2_lost"] = [
            whole - held_out.pooled_r2([other for other in every if other != m], of_gaps=of_gaps)
            for m in every
        ]
    table = table.sort_values(["gap_r2_alone", "r2_alone"], ascending=False, kind="stable")
    correlations = ranks[table.index].corr()
    return table.join([_closest(correlations), _redundancy(correlations)])


def _closest(correlations: pd.DataFrame) -> pd.DataFrame:
    if len(correlations) == 1:
        return pd.DataFrame({"closest": "", "correlation": np.nan}, correlations.index)
    closest = (correlations.abs() - 2 * np.eye(len(correlations))).idxmax()
    strengths = [correlations.at[pair] for pair in closest.items()]
    return pd.DataFrame({"closest": closest, "correlation": strengths})


def _redundancy(correlations: pd.DataFrame) -> pd.DataFrame:
    """Going down the list, a measure is kept unless those already kept explain it."""
    left, shares = correlations.to_numpy(copy=True), []
    for place in range(len(left)):
        shares.append(1 - left[place, place])
        if shares[-1] < _REDUNDANT:
            left -= np.outer(left[place], left[place]) / left[place, place]
    explained = pd.Series(shares, correlations.index).clip(0, 1)
    return pd.DataFrame({"explained": explained, "redundant": explained >= _REDUNDANT})

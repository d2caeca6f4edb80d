"""The winner's estimate without the bias of its having won, from each row's stored loss."""

import numpy as np
import xarray as xr

from metadask.analysis.results import definition_of, labels_of
from metadask.analysis.score import score_of
from metadask.common.seeds import rng_for
from metadask.common.threads import one_thread
from metadask.stats.selection_bias import corrected_loss

# The scorers that follow from which rows were wrong, each with the error that it is 1 less.
_ERROR_OF = {"accuracy": "error", "balanced_accuracy": "balanced_error"}


def why_uncorrected(results: xr.Dataset) -> str | None:
    score = score_of(results)
    if score.scorer in (None, *_ERROR_OF):
        return None
    return (
        f"optimism_corrected is NaN, as {score.label} does not follow from which rows were wrong, "
        "which is what a store keeps. It is given for the error, accuracy and balanced_accuracy."
    )


@one_thread()
def corrected_losses(
    results: xr.Dataset, procedure: str, estimates: np.ndarray, n_resamples: int, seed: int
) -> np.ndarray:
    """A loss for each dataset of one size. NaN where the rows' losses do not give the score."""
    scorer = score_of(results).scorer
    metric = _ERROR_OF.get(scorer) if scorer else definition_of(results).get("metric", "error")
    found = np.full(len(estimates), np.nan)
    if not metric or "row_loss" not in results or procedure not in labels_of(results, "procedure"):
        return found
    rows = results[["row_loss", "row_class", "row_group"]].sel(procedure=procedure)
    rows = rows.reset_coords(drop=True).transpose("dataset", "row", "classifier").compute()
    losses, classes, groups = (rows[name].values for name in ("row_loss", "row_class", "row_group"))
    for at, dataset in enumerate(results["dataset"].values.tolist()):
        held_out = np.flatnonzero(~np.isnan(losses[at]).all(axis=1))
        # A scorer's loss is minus the score, and so 1 below the error.
        own = losses[at, held_out].astype(float) - bool(scorer)
        # A classifier that failed has no rows, and keeps the estimate that stands in for its own.
        own = np.where(np.isnan(own), estimates[at], own)
        units = groups[at, held_out] if (groups[at] >= 0).any() else held_out
        strata = classes[at, held_out] * (metric == "balanced_error")
        found[at] = corrected_loss(
            own, units, strata, n_resamples, rng_for(seed, "winner", dataset)
        )
    return found

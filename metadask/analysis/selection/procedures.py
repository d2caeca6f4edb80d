"""How well validation procedures estimate, and how well they select."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from metadask.analysis.results import (
    chosen,
    definition_of,
    families_of,
    has_estimates,
    labels_of,
    read_results,
    require_finished,
    warn_of_pending,
)
from metadask.analysis.score import score_of
from metadask.analysis.selection.corrected_estimates import corrected_losses, why_uncorrected
from metadask.analysis.selection.evidence import NO_ESTIMATES
from metadask.analysis.selection.reading import (
    MAX_TRAIN,
    EvidenceReader,
    missing_a_size,
    size_readers,
    why_undefined,
)
from metadask.analysis.selectors.base import lowest, shared
from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.engine import beside_studies
from metadask.stats import at_most, family_bootstrap, with_ends
from metadask.store import Status

CV = "cv"
_MOST_RESAMPLES = 10_000
_WITH_INTERVALS = ("bias", "regret", "selection_error", "optimism", "optimism_corrected")
_BY_DATASET = (*_WITH_INTERVALS, "square", "seconds")


@beside_studies()
def compare_procedures(
    results: Any,
    procedures: Any = None,
    *,
    score: str | None = None,
    classifiers: Sequence[str] | None = None,
    resamples: int = 200,
    max_datasets: int = MAX_TRAIN,
    seed: int = 0,
) -> xr.Dataset:
    """Each procedure's estimates against the truth, on the datasets that all of them have.

    Parameters
    ----------
    results : the results of a `Study`, or the path of its store
    procedures : names, optional
        By default all that are stored. "cv" is the study's own repeated cross-validation.
    score : a stored scorer, optional
        Instead of the error. The result is in its units.
    classifiers : names, optional
        The candidates. By default all.
    resamples : int
        Of each dataset's rows, for `optimism_corrected`.
    max_datasets : int
        Of more datasets than this at a size, a random sample is used.
    seed : int

    Returns
    -------
    xarray.Dataset
        Over (procedure, n_train). Of the estimate less the truth, over datasets and classifiers:
        the mean `bias`, `sd`, `variance` and `rmse`. Of the classifier with the best estimate: its
        `regret` and `selection_error`; the `optimism` by which its estimate is better than its
        truth; and `optimism_corrected`, what the bootstrap of Tsamardinos et al. (2018) leaves of
        that. The means have 95% intervals over families, as ``*_low`` and ``*_high``. With timing,
        `seconds` is the cost of all candidates on one dataset.

    Notes
    -----
    ``rmse^2 = bias^2 + sd^2``. Pass one name in `classifiers` for that classifier's own.

    The correction of the optimism fits nothing again. It resamples a dataset's held-out rows, or
    their groups, picks a winner on the rows that it drew, and scores that winner on the others.
    This needs each row's loss, so it applies only to plain and balanced errors and accuracies. It
    is NaN for other scores, for resubstitution and for "cv". For the .632 bootstraps it uses the
    out-of-bag predictions alone, and so has their pessimism.

    Examples
    --------
    >>> found = md.compare_procedures(results, resamples=20)
    >>> found.rmse.to_pandas().round(2)
    n_train      20    50
    procedure
    5cv        0.15  0.07
    loo        0.15  0.07
    """
    results = read_results(results, "selection", classifiers=classifiers, score=score)
    stored = labels_of(results, "procedure")
    names = chosen("procedure", (stored or CV) if procedures is None else procedures, [CV, *stored])
    resamples = whole_number("resamples", resamples, least=1, most=_MOST_RESAMPLES)
    most, seed = (
        whole_number("max_datasets", max_datasets, least=1),
        whole_number("seed", seed, least=0),
    )
    if not has_estimates(results):
        raise MetadaskError(NO_ESTIMATES.format("a comparison of procedures"))
    needed = [name for name in names if name != CV]
    readers, statuses = size_readers(results, [], procedures=needed)
    statuses[:, missing_a_size(statuses)] = Status.LEFT_OUT
    require_finished(results, statuses)
    warn_of_pending(statuses)
    families = families_of(results, hashed=True)
    by_size = [
        _at_size(
            reader, names, at_most(np.flatnonzero(done), most, seed), families, resamples, seed
        )
        for reader, done in zip(readers, statuses == Status.OK, strict=True)
    ]
    found = xr.concat(by_size, "n_train", data_vars="all").transpose("procedure", "n_train")
    found = found.assign_coords(procedure=names, n_train=[reader.n_train for reader in readers])
    if undefined := int(found["n_undefined"].sum()):
        message = why_undefined(results, undefined, needed)
        if not found["n_datasets"].any():
            raise MetadaskError(f"There is nothing to compare: {message}")
        warn(message)
    found.attrs = {"score": score_of(results).name, "units": score_of(results).label}
    if reason := why_uncorrected(results):
        found.attrs["uncorrected"] = reason
        warn(reason)
    if size_range := definition_of(results).get("size_range"):
        found.attrs["size_range"] = size_range
    return found if found["seconds"].notnull().any() else found.drop_vars("seconds")


def _at_size(
    reader: EvidenceReader,
    names: list[str],
    datasets: np.ndarray,
    families: np.ndarray,
    resamples: int,
    seed: int,
) -> xr.Dataset:
    sizes = reader.results.sizes
    row_values = sizes.get("row", 0) * (sizes["classifier"] + 2) * len(names)
    kept, parts = [datasets[:0]], [np.empty((0, len(_BY_DATASET), len(names)))]
    for run in reader.runs(datasets, row_values):
        usable, values = _by_dataset(reader, names, run, resamples, seed)
        kept.append(run[usable])
        parts.append(values)
    values, codes = np.concatenate(parts), families[np.concatenate(kept)]
    means = dict(zip(_BY_DATASET, values.sum(axis=0) / (len(values) or np.nan), strict=True))
    variance = np.maximum(means["square"] - means["bias"] ** 2, 0)
    found = {"sd": np.sqrt(variance), "variance": variance, "rmse": np.sqrt(means["square"])}
    for place, name in enumerate(_WITH_INTERVALS):
        found |= with_ends(name, means[name], family_bootstrap(values[:, place], codes, seed))
    found["seconds"] = means["seconds"]
    return xr.Dataset({name: ("procedure", each) for name, each in found.items()}).assign(
        n_datasets=len(codes),
        n_families=len(np.unique(codes)),
        n_undefined=len(datasets) - len(codes),
    )


def _by_dataset(
    reader: EvidenceReader, names: list[str], run: np.ndarray, resamples: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Which datasets are of use, and their ``values[dataset, statistic, procedure]``."""
    evidence, truth, _ = reader.read(run)
    usable = reader.defined(evidence, truth)
    evidence, truth = evidence.take(usable), truth[usable]
    part = reader.results.sel(n_train=reader.n_train).isel(dataset=run[usable])
    values = np.empty((len(truth), len(_BY_DATASET), len(names)))
    for place, name in enumerate(names if len(truth) else ()):
        estimates = evidence.cv if name == CV else evidence.estimates[name]
        chances = shared(lowest(estimates))
        picked_truth = (chances * truth).sum(axis=1)
        found = {
            "bias": score_of(part).signed(estimates - truth).mean(axis=1),
            "square": ((estimates - truth) ** 2).mean(axis=1),
            "regret": (chances * (truth - truth.min(axis=1, keepdims=True))).sum(axis=1),
            "selection_error": (chances * ~lowest(truth)).sum(axis=1),
            "optimism": picked_truth - estimates.min(axis=1),
            "optimism_corrected": picked_truth
            - corrected_losses(part, name, estimates, resamples, seed),
            "seconds": _seconds(part, name),
        }
        values[..., place] = np.column_stack([found[each] for each in _BY_DATASET])
    return usable, values


def _seconds(part: xr.Dataset, name: str) -> np.ndarray:
    """A classifier that failed has no time, and adds none."""
    times = part.get("cv_seconds" if name == CV else "procedure_seconds")
    if times is None:
        return np.full(part.sizes["dataset"], np.nan)
    times = times if name == CV else times.sel(procedure=name)
    return times.sum([dim for dim in times.dims if dim != "dataset"]).values

"""The one reader of results: every analysis, plot, summary and export starts here."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.imports.aslib import read_aslib
from metadask.analysis.imports.scenario import is_scenario
from metadask.analysis.progress import unstarted
from metadask.analysis.score import score_of, with_score
from metadask.common.checks import one_of
from metadask.common.errors import MetadaskError, warn
from metadask.common.names import as_list
from metadask.stats import family_codes
from metadask.store import FAULTS, Status, open_results

# For each kind of study, its name in messages and what its analyses cannot do without.
_KINDS = {
    "selection": ("a classifier-selection Study", {"classifier", "cv_error", "true_error"}),
    "bagging": ("a BaggingStudy", {"classifier", "true_error"}),
    "transform": ("a TransformStudy", {"before", "after"}),
    "points": ("a PointStudy", {"classifier", "correct"}),
}
# The dimensions that `sel` can drop, in their stored order, and the variables that have them.
_DIMS = {
    "n_train": ".*",
    "dataset": ".*",
    "classifier": "(cv|true|truth|gives|estimated?)_.*|(run_)?status|accuracy|predicted|correct"
    "|with(out)?_label|row_loss|(fit|predict|procedure)_seconds|diversity|member_error",
    "transform": "after|status",
    "repeat": "(majority_)?cv_.*",
    "procedure": "(majority_)?estimated?_.*|procedure_.*|n_splits|row_(loss|class|group)",
    "scorer": "(majority_)?(cv|true|estimated)_score",
    "rows": "before|after|diversity|member_error",
    "diversity_measure": "diversity",
    "feature": "before|after|meta_feature|feature_status",
}
_STATUS_OF = {"classifier": "status", "feature": "feature_status", "procedure": "estimate_status"}
_BY_DATASET = ("source", "family", "draw", "meta_fold")
_NAMES_AT_ONCE = 100_000


def read_results(
    results: Any,
    *kinds: str,
    classifiers: Any = None,
    score: str | None = None,
    whole: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """From a store, an ASlib folder or a dataset, of some `kinds` of study or by default of any.

    `whole` results also have their statuses and attributes, which hand-made ones may lack. Others
    of some `kinds` are for analysis, and lose the classifiers and measures that have no value yet.
    The results remember a `score`, for `losses` and `score_of`.
    """
    if is_scenario(results):
        results, score = read_aslib(results, measure=score), None
    elif not isinstance(results, xr.Dataset):
        results = open_results(results, storage_options=storage_options)
    recorded = kind_of(results)
    fits = recorded in (None, *kinds) and any(_KINDS[k][1] <= {*results.variables} for k in kinds)
    fits |= is_imported(results) and recorded in kinds
    if (kinds and not fits) or (whole and not (recorded and "status" in results)):
        studies = " or ".join(_KINDS[kind][0] for kind in kinds) or "a study"
        raise MetadaskError(f"These are not the {'whole ' * whole}results of {studies}.")
    for dim in _DIMS:
        if dim in results.coords and dim not in results.dims:
            results = _with_dim(results, dim)
    results = with_score(results, score)
    if classifiers is not None:
        stored = labels_of(results, "classifier")
        results = results.sel(classifier=chosen("classifier", classifiers, stored))
    if kinds and not whole:
        results = _without_unstarted(results, keep_classifiers=classifiers is not None)
    return results


def _without_unstarted(results: xr.Dataset, *, keep_classifiers: bool) -> xr.Dataset:
    """Or one name that was declared and never computed would leave no dataset finished."""
    waiting = unstarted(results)
    if "classifier" in waiting and (
        keep_classifiers or len(waiting["classifier"]) == results.sizes["classifier"]
    ):
        return results  # `require_finished` will say what is missing.
    if names := [name for of_axis in waiting.values() for name in of_axis]:
        warn(f"Left out, as no cell is finished yet: {', '.join(names)}.")
    return results.drop_sel(waiting)


def _with_dim(results: xr.Dataset, dim: str) -> xr.Dataset:
    names = [name for name in results.data_vars if re.fullmatch(_DIMS[dim], str(name))]
    if dim == "dataset":
        names += [name for name in _BY_DATASET if name in results.coords]
    restored = {name: results[name].variable.set_dims([dim, *results[name].dims]) for name in names}
    results = results.assign_coords({dim: [results[dim].item()]}).assign(restored)
    return results.transpose(*_DIMS, ..., missing_dims="ignore")


def with_dims(scores: xr.Dataset, *dims: str) -> xr.Dataset:
    """What an analysis returned, with those of `dims` that `sel` has dropped."""
    return scores.expand_dims([dim for dim in dims if dim not in scores.dims])


def definition_of(results: xr.Dataset) -> Mapping[str, Any]:
    return results.attrs.get("definition", {})


def kind_of(results: xr.Dataset) -> str | None:
    """As the store records it, and None for results that have no such attributes."""
    definition = definition_of(results)
    return definition.get("study", results.attrs.get("kind")) if definition else None


def is_imported(results: xr.Dataset) -> bool:
    return "imported" in definition_of(results)


def has_estimates(results: xr.Dataset) -> bool:
    """Imported results may have the truth alone."""
    return score_of(results).stored(results, "cv") is not None


def labels_of(results: xr.Dataset, dim: str) -> list[Any]:
    return results[dim].values.tolist() if dim in results.coords else []


def chosen(
    noun: str, wanted: Any, stored: Collection[str], groups: Mapping[str, Any] | None = None
) -> list[str]:
    """Those of `stored` that are `wanted`, by name or by group, in that order. By default all."""
    if wanted is None:
        return list(stored)
    members = {name: [m for m in group if m in stored] for name, group in (groups or {}).items()}
    known = {name: [name] for name in stored}
    known |= {name: found for name, found in members.items() if found and name not in known}
    names = [each for name in as_list(wanted) for each in known[one_of(noun, name, known)]]
    if not names:
        raise MetadaskError(f"Give at least one {noun}.")
    return list(dict.fromkeys(names))


def chosen_size(results: xr.Dataset, size: int | None, argument: str = "n_train") -> int:
    """By default the smallest."""
    sizes = labels_of(results, "n_train")
    if size is not None and size not in sizes:
        raise MetadaskError(f"{argument} must be one of the stored sizes {sizes}, not {size!r}.")
    return min(sizes) if size is None else int(size)


def stored_measures(results: xr.Dataset) -> list[str]:
    if "meta_feature" not in results or not results.sizes["feature"]:
        raise MetadaskError(
            'These results hold no measures. Run the study with measures=["complexity"].'
        )
    return labels_of(results, "feature")


def families_of(results: xr.Dataset, *, hashed: bool = False) -> np.ndarray:
    """A code for each dataset's family, in the order of their names.

    `hashed` codes are in another order, and so give other folds and resamples, but are found
    without holding a million names at once.
    """
    if "family" not in results.coords:
        return np.arange(results.sizes["dataset"])
    names = results["family"].variable
    if not hashed:
        return family_codes(names.values)
    hashes = [
        pd.util.hash_array(names[start : start + _NAMES_AT_ONCE].values.astype(object))
        for start in range(0, len(names), _NAMES_AT_ONCE)
    ]
    return family_codes(np.concatenate(hashes))


def failed(results: xr.Dataset) -> xr.DataArray:
    """The classifiers that failed, timed out or crashed."""
    if "status" not in results:
        truth = score_of(results).stored(results, "true")
        assert truth is not None
        return xr.zeros_like(truth, dtype=bool)
    return results["status"].isin(FAULTS)


def failure_counts(results: xr.Dataset) -> pd.Series:
    """For each classifier that ever failed, timed out or crashed, its number of such cells."""
    faults = failed(results).reset_coords(drop=True)
    counts = faults.sum({*faults.dims} - {"classifier"}).to_series()
    return counts[counts > 0]


def losses(results: xr.Dataset, stage: str) -> xr.DataArray:
    """The "cv", "estimated" or "true" values of the chosen score, signed so that lower is better.

    A classifier that failed counts as the majority-class rule, where the store has that.
    """
    score = score_of(results)
    values, majority = score.stored(results, stage), score.stored(results, f"majority_{stage}")
    if values is None:
        raise MetadaskError(f"These results hold no {stage} {score.label}.")
    faults = _has_fault(results, "estimate_status") if stage == "estimated" else failed(results)
    values = values.where(~faults, np.nan if majority is None else majority)
    if stage == "estimated":
        values = values.where(~_has_fault(results, "procedure_status"))
    return score.signed(values)


def _has_fault(results: xr.Dataset, variable: str) -> xr.DataArray:
    return results[variable].isin(FAULTS) if variable in results else xr.DataArray(False)


def dataset_statuses(
    results: xr.Dataset, measures: Sequence[str] = (), procedures: Sequence[str] = ()
) -> np.ndarray:
    """Of each dataset as a whole: LEFT_OUT, PENDING, or OK if it is finished, even by failing."""
    marks = [results[name] for name in ("status", "dataset_status") if name in results]
    if measures and "feature_status" in results:
        marks.append(results["feature_status"].sel(feature=measures))
    if procedures and "estimate_status" in results:
        part = results.sel(procedure=list(procedures))
        marks.append(
            part["estimate_status"].where(~_has_fault(part, "procedure_status"), Status.OK)
        )
    statuses = np.full(results.sizes["dataset"], Status.OK, np.int8)
    grids = [mark.transpose("dataset", ...).values for mark in marks]
    for worse in (Status.PENDING, Status.LEFT_OUT):
        for grid in grids:
            statuses[(grid == worse).any(axis=tuple(range(1, grid.ndim)))] = worse
    return statuses


def require_finished(results: xr.Dataset, statuses: np.ndarray) -> None:
    if not (statuses == Status.OK).any():
        pending = np.count_nonzero(statuses == Status.PENDING)
        raise MetadaskError(
            f"No dataset is finished yet: {pending:,} are pending and {statuses.size - pending:,} "
            f"are left out.{_way_around_pending(results) if pending else ''}"
        )


def warn_of_pending(statuses: np.ndarray, noun: str = "datasets") -> None:
    if pending := np.count_nonzero(statuses == Status.PENDING):
        warn(f"{pending:,} {noun} are still pending, and are left out.")


def _way_around_pending(results: xr.Dataset) -> str:
    for dim, variable in _STATUS_OF.items():
        if variable not in results:
            continue
        waiting = (
            (results[variable] == Status.PENDING).any({*results[variable].dims} - {dim}).values
        )
        if dim == "classifier" and waiting.all():
            return (
                " If repeats were added, choose the finished ones with --repeats or "
                "`open_results(store, repeats=...)`."
            ) * ("cv_error" in results)
        if waiting.any():
            names = ", ".join(results[dim].values[waiting])
            how = f", as with --{dim}s or `{dim}s=`" * (dim != "procedure")
            return f" Unfinished: {names}. Leave those out{how}."
    return ""

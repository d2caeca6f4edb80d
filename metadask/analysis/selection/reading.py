"""Reading evidence and ground truth from results, and nothing that was not asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.selection import out_of_fold
from metadask.analysis.selection.evidence import CV_ERROR, CV_SPREAD, Evidence, expanded
from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.stats import family_codes
from metadask.store import Status, open_results

_DID_NOT_FIT = [Status.FAILED, Status.TIMED_OUT, Status.CRASHED]
_NAMES_AT_ONCE = 100_000
_VALUES_AT_ONCE = 8_000_000


def selection_results(results: Any) -> xr.Dataset:
    """Results from a store's path or a dataset, with the dimensions that `sel` may have dropped."""
    if not isinstance(results, xr.Dataset):
        results = open_results(results)
    if "cv_error" not in results or "true_error" not in results:
        raise MetadaskError("These are not the results of a classifier-selection study.")
    for dim in ("n_train", "classifier", "feature", "scorer"):
        if dim in results.coords and dim not in results.dims:
            results = results.expand_dims(dim)
    return results


def labels_of(results: xr.Dataset, dim: str) -> list[Any]:
    return results[dim].values.tolist() if dim in results.coords else []


def chosen_classifiers(results: xr.Dataset, classifiers: Sequence[str] | None) -> list[str]:
    stored = labels_of(results, "classifier")
    if classifiers is None:
        return stored
    wanted = [classifiers] if isinstance(classifiers, str) else list(dict.fromkeys(classifiers))
    for name in set(wanted) - set(stored):
        raise unknown_name("classifier", name, stored)
    if not wanted:
        raise MetadaskError("Give at least one classifier.")
    return wanted


def dataset_families(results: xr.Dataset) -> np.ndarray:
    """A code for each dataset's family, found without holding a million names at once."""
    if "family" not in results.coords:
        return np.arange(results.sizes["dataset"])
    names = results["family"].variable
    hashes = [
        pd.util.hash_array(names[start : start + _NAMES_AT_ONCE].values.astype(object))
        for start in range(0, len(names), _NAMES_AT_ONCE)
    ]
    return family_codes(np.concatenate(hashes))


def resolve_features(results: xr.Dataset, features: Any) -> list[str]:
    """Sorted names. By default the CV errors, their spread, measures and kept predictions."""
    spread = [CV_SPREAD] if results.sizes.get("repeat", 1) > 1 else []
    derived = out_of_fold.NAMES if "cv_label" in results else ()
    default = [CV_ERROR, *spread, *derived, *labels_of(results, "feature")]
    if features is None:
        return sorted(set(default))
    if CV_SPREAD in features and not spread:
        raise MetadaskError(f"{CV_SPREAD} needs a study with two or more repeats.")
    if out_of_fold.GROUP in features and not derived:
        raise MetadaskError(f"{out_of_fold.GROUP} needs a study with keep_predictions=True.")
    return expanded(features, [*default, "n_train", *labels_of(results, "scorer")])


@dataclass(frozen=True, eq=False)
class Reader:
    """One size of some results. Scores are negated, so that lower is always better.

    A classifier that failed to fit is read as the majority-class rule.
    """

    results: xr.Dataset
    n_train: int
    true_size: int
    score: str | None
    features: Sequence[str]

    def status(self) -> np.ndarray:
        """The status of each dataset as a whole: OK, PENDING or LEFT_OUT."""
        marks = [
            self.results[name].sel(n_train=size)
            for name in ("status", "dataset_status")
            for size in {self.n_train, self.true_size}
            if name in self.results
        ]
        if self._stored_measures and "feature_status" in self.results:
            wanted = {"n_train": self.n_train, "feature": self._stored_measures}
            marks.append(self.results["feature_status"].sel(wanted))
        status = np.full(self.results.sizes["dataset"], Status.OK, np.int8)
        grids = [mark.transpose("dataset", ...).values.reshape(len(status), -1) for mark in marks]
        for worse in (Status.PENDING, Status.LEFT_OUT):
            for grid in grids:
                status[(grid == worse).any(axis=1)] = worse
        return status

    def runs(self, datasets: np.ndarray) -> Iterator[np.ndarray]:
        """Ascending positions, in runs that are short enough to read at once."""
        sizes = self.results.sizes
        width = sizes["classifier"] * (sizes.get("repeat", 1) + 4) + len(self.features)
        if self._derived:
            width += sizes["classifier"] * sizes.get("repeat", 1) * sizes["row"] * sizes["class"]
        breaks = np.flatnonzero(np.diff(datasets // max(1, _VALUES_AT_ONCE // width))) + 1
        yield from (run for run in np.split(datasets, breaks) if len(run))

    def read(self, datasets: np.ndarray) -> tuple[Evidence, np.ndarray, np.ndarray]:
        """For ascending positions: the evidence, the true losses, and which classifiers failed."""
        part = self.results.drop_vars(["source", "family"], errors="ignore")
        part = part.isel(dataset=slice(datasets[0], datasets[-1] + 1))
        here, there = (part.sel(n_train=size, drop=True) for size in (self.n_train, self.true_size))
        lazy = self._lazy_features(here) | {
            "/cv": _mean(_loss(here, "cv", self.score)),
            "/truth": _loss(there, "true", self.score),
            "/failed": _failed(here),
        }
        plain = {str(n): v.reset_coords(drop=True).variable for n, v in lazy.items()}
        loaded = xr.Dataset(plain).transpose("dataset", ...).compute()
        values = {str(name): loaded[name].values[datasets - datasets[0]] for name in loaded}
        if self._derived:
            metric = self.results.attrs.get("definition", {}).get("metric", "error")
            stored = {name: values[f"/{name}"] for name in out_of_fold.STORED}
            derived = out_of_fold.prediction_evidence(stored, values["/failed"], metric)
            values |= {name: derived[name] for name in self._derived}
        evidence = Evidence(
            labels_of(part, "classifier"),
            values["/cv"],
            {name: values[name] for name in self.features if values[name].ndim == 2},
            {name: values[name].astype(float) for name in self.features if values[name].ndim == 1},
        )
        return evidence, values["/truth"], values["/failed"]

    @property
    def _stored_measures(self) -> list[str]:
        return [name for name in labels_of(self.results, "feature") if name in self.features]

    @property
    def _derived(self) -> list[str]:
        others = [*self._stored_measures, *labels_of(self.results, "scorer")]
        return [name for name in self.features if name in out_of_fold.NAMES and name not in others]

    def _lazy_features(self, here: xr.Dataset) -> dict[str, xr.DataArray]:
        stored, derived = self._stored_measures, self._derived
        found = {f"/{name}": here[name] for name in out_of_fold.STORED if derived}
        for name in self.features:
            if name in derived:
                continue
            if name in stored:
                found[name] = here["meta_feature"].sel(feature=name)
            elif name == CV_ERROR:
                found[name] = _mean(_loss(here, "cv", self.score))
            elif name == CV_SPREAD:
                found[name] = _loss(here, "cv", self.score).std("repeat", ddof=1, skipna=False)
            elif name == "n_train":
                found[name] = here["n_rows"]
            else:
                found[name] = _mean(_loss(here, "cv", name))
        return found


def missing_a_size(statuses: np.ndarray) -> np.ndarray:
    """From ``statuses[size, dataset]``, the datasets that are left out at some size of a sweep."""
    left_out = statuses == Status.LEFT_OUT
    # A size that no table reaches would otherwise empty the whole sweep.
    return left_out[~left_out.all(axis=1)].any(axis=0)


def _mean(losses: xr.DataArray) -> xr.DataArray:
    return losses.mean("repeat", skipna=False) if "repeat" in losses.dims else losses


def _failed(results: xr.Dataset) -> xr.DataArray:
    if "status" not in results:
        return xr.zeros_like(results["true_error"], dtype=bool)
    return results["status"].isin(_DID_NOT_FIT)


def _loss(results: xr.Dataset, stage: str, score: str | None) -> xr.DataArray:
    name = f"{stage}_error" if score is None else f"{stage}_score"
    values = results[name].where(~_failed(results), results.get(f"majority_{name}", np.nan))
    return values if score is None else -values.sel(scorer=score)

"""Reading evidence and ground truth from results, and nothing that was not asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from metadask.analysis.results import (
    chosen_size,
    dataset_statuses,
    definition_of,
    failed,
    families_of,
    has_estimates,
    labels_of,
    losses,
    read_results,
    require_finished,
)
from metadask.analysis.score import score_of, with_score
from metadask.analysis.selection import out_of_fold
from metadask.analysis.selection.evidence import CV_ERROR, CV_SPREAD, Evidence, expanded
from metadask.analysis.selectors.base import MetaDataset
from metadask.common.errors import MetadaskError
from metadask.stats import at_most
from metadask.store import Status

_VALUES_AT_ONCE = 8_000_000
MAX_TRAIN = 20_000


def resolve_features(results: xr.Dataset, features: Any) -> list[str]:
    """Sorted names. By default the CV errors, their spread, measures and kept predictions."""
    spread = [CV_SPREAD] if results.sizes.get("repeat", 1) > 1 else []
    derived = out_of_fold.NAMES if "cv_label" in results else ()
    default = [
        *[CV_ERROR] * has_estimates(results),
        *spread,
        *derived,
        *labels_of(results, "feature"),
    ]
    if features is None:
        return sorted(set(default))
    if CV_SPREAD in features and not spread:
        raise MetadaskError(f"{CV_SPREAD} needs a study with two or more repeats.")
    if out_of_fold.GROUP in features and not derived:
        raise MetadaskError(f"{out_of_fold.GROUP} needs a study with keep_predictions=True.")
    scorers = labels_of(results, "scorer") * has_estimates(results)
    on_request = [*["n_train"] * ("n_rows" in results), *scorers, *labels_of(results, "procedure")]
    return expanded(features, [*default, *on_request])


def sorted_by_name(results: xr.Dataset) -> xr.Dataset:
    """So that the order of listing cannot reach a trained selector. `one_se` still finds it."""
    listed = labels_of(results, "classifier")
    return results.sel(classifier=sorted(listed)).assign_attrs(listed=listed)


@dataclass(frozen=True, eq=False)
class EvidenceReader:
    """One size of some results, with the ground truth of `true_size`.

    A dataset is of use only if it has the estimates of the `procedures`.
    """

    results: xr.Dataset
    n_train: int
    true_size: int
    features: Sequence[str]
    procedures: Sequence[str] = ()

    def status(self) -> np.ndarray:
        """The status of each dataset as a whole: OK, PENDING or LEFT_OUT."""
        procedures = [*self.procedures, *self._procedure_features]
        here = self.results.sel(n_train=self.n_train)
        status = dataset_statuses(here, self._stored_measures, procedures)
        if self.true_size == self.n_train:
            return status
        later = dataset_statuses(self.results.sel(n_train=self.true_size))
        return np.where((status == Status.OK) | (later == Status.LEFT_OUT), later, status)

    def runs(self, datasets: np.ndarray, more: int = 0) -> Iterator[np.ndarray]:
        """Ascending positions, in runs short enough to read at once with `more` values each."""
        sizes = self.results.sizes
        width = sizes["classifier"] * (sizes.get("repeat", 1) + sizes.get("procedure", 0) + 4)
        width += len(self.features) + more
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
            "/cv": _mean_cv(here),
            "/truth": losses(there, "true"),
            "/failed": failed(here),
        }
        lazy |= {"/n_rows": here["n_rows"]} if "n_rows" in here else {}
        if procedures := labels_of(here, "procedure"):
            lazy["/estimates"] = losses(here, "estimated")
        plain = {str(n): v.reset_coords(drop=True).variable for n, v in lazy.items()}
        loaded = xr.Dataset(plain).transpose("dataset", "classifier", ...).compute()
        values = {str(name): loaded[name].values[datasets - datasets[0]] for name in loaded}
        if self._derived:
            metric = definition_of(self.results).get("metric", "error")
            stored = {name: values[f"/{name}"] for name in out_of_fold.STORED}
            derived = out_of_fold.prediction_evidence(stored, values["/failed"], metric)
            values |= {name: derived[name] for name in self._derived}
        evidence = Evidence(
            labels_of(part, "classifier"),
            values["/cv"],
            {name: values[name] for name in self.features if values[name].ndim == 2},
            {name: values[name].astype(float) for name in self.features if values[name].ndim == 1},
            {name: values["/estimates"][..., at] for at, name in enumerate(procedures)},
            self._standard_error(values["/cv"], values.get("/n_rows", self.n_train)),
            self.results.attrs.get("listed", ()),
        )
        return evidence, values["/truth"], values["/failed"]

    def defined(self, evidence: Evidence, truth: np.ndarray) -> np.ndarray:
        """The datasets on which every classifier has a score."""
        needed = [truth, *(evidence.estimates[name] for name in self.procedures)]
        needed += [evidence.cv] * has_estimates(self.results)
        return np.isfinite(np.hstack(needed)).all(axis=1)

    def _standard_error(self, cv: np.ndarray, n_rows: Any) -> np.ndarray | None:
        score, n_rows = score_of(self.results), np.reshape(n_rows, (-1, 1))
        if score.name.startswith("neg_") or (np.abs(cv) > 1).any() or not (n_rows > 0).any():
            return None
        shares = score.signed(cv).clip(0, 1)
        return np.sqrt(shares * (1 - shares) / np.where(n_rows > 0, n_rows, np.nan))

    @property
    def _procedure_features(self) -> list[str]:
        taken = [CV_ERROR, *labels_of(self.results, "feature"), *labels_of(self.results, "scorer")]
        return [n for n in labels_of(self.results, "procedure") if n in {*self.features} - {*taken}]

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
            elif name == CV_SPREAD:
                found[name] = losses(here, "cv").std("repeat", ddof=1, skipna=False)
            elif name == "n_train":
                found[name] = here["n_rows"]
            elif name in self._procedure_features:
                found[name] = losses(here, "estimated").sel(procedure=name)
            else:
                scored = here if name == CV_ERROR else with_score(here, name)
                found[name] = _mean_cv(scored)
        return found


def size_readers(
    results: xr.Dataset,
    features: Sequence[str],
    true_size: int | None = None,
    procedures: Sequence[str] = (),
) -> tuple[list[EvidenceReader], np.ndarray]:
    """A reader for each size up to `true_size`, and their ``statuses[size, dataset]``."""
    sizes = labels_of(results, "n_train")
    largest = max(sizes) if true_size is None else chosen_size(results, true_size, "true_size")
    readers = [
        EvidenceReader(results, size, true_size or size, features, procedures)
        for size in sizes
        if size <= largest
    ]
    return readers, np.array([reader.status() for reader in readers])


def missing_a_size(statuses: np.ndarray) -> np.ndarray:
    """From ``statuses[size, dataset]``, the datasets that are left out at some size of a sweep."""
    left_out = statuses == Status.LEFT_OUT
    # A size that no table reaches would otherwise empty the whole sweep.
    return left_out[~left_out.all(axis=1)].any(axis=0)


def _mean_cv(results: xr.Dataset) -> xr.DataArray:
    values = losses(results, "cv") if has_estimates(results) else np.nan * losses(results, "true")
    return values.mean("repeat", skipna=False) if "repeat" in values.dims else values


def meta_dataset_of(
    results: Any,
    *,
    classifiers: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    n_train: int | None = None,
) -> MetaDataset:
    """A bounded sample of the finished datasets at one size; by default the smallest."""
    results = read_results(results, "selection", classifiers=classifiers)
    size = chosen_size(results, n_train)
    return meta_datasets(results.sel(n_train=[size]), resolve_features(results, features))[size]


def meta_datasets(
    results: xr.Dataset, features: Sequence[str], max_train: int = MAX_TRAIN, seed: int = 0
) -> dict[int, MetaDataset]:
    """A bounded sample of the finished datasets, for each size that has any."""
    readers, statuses = size_readers(results, features)
    require_finished(results, statuses)
    families = families_of(results, hashed=True)
    return {
        reader.n_train: read_sample(reader, np.flatnonzero(done), families, max_train, seed)[0]
        for reader, done in zip(readers, statuses == Status.OK, strict=True)
        if done.any()
    }


def read_sample(
    reader: EvidenceReader, datasets: np.ndarray, families: np.ndarray, max_train: int, seed: int
) -> tuple[MetaDataset, np.ndarray]:
    """At most `max_train` of the datasets, chosen at random, and their positions."""
    datasets = at_most(datasets, max_train, seed)
    runs = reader.runs(datasets)
    sample = MetaDataset.joined(
        [MetaDataset(*reader.read(run)[:2], families[run], seed=seed) for run in runs]
    )
    usable = reader.defined(sample.evidence, sample.truth)
    return sample.take(usable), datasets[usable]


def why_undefined(results: xr.Dataset, n_datasets: int, procedures: Sequence[str] = ()) -> str:
    """Why so many finished datasets are not `defined`, and what to do."""
    score = score_of(results).scorer
    message = f"{n_datasets:,} datasets have an undefined {score or 'score'}, and are left out."
    lacking = (_mean_cv(results).isnull() & has_estimates(results)) | losses(
        results, "true"
    ).isnull()
    if "status" in results:
        lacking &= ~results["status"].isin([Status.PENDING, Status.LEFT_OUT])
    counts = lacking.sum({*lacking.dims} - {"classifier"}).to_series()
    if procedures and not counts.any():
        gaps = losses(results.sel(procedure=list(procedures)), "estimated").isnull()
        gaps_of = gaps.sum({*gaps.dims} - {"procedure"}).to_series()
        worst = ", ".join(gaps_of.index[gaps_of == gaps_of.max()])
        return f"{message} They lack an estimate by {worst}. `metadask status` gives each cause."
    if score and (names := counts.index[counts > counts.min()].tolist()):
        message += f" Leave out {', '.join(names)}, as with --classifiers or `classifiers=`."
    if score:
        message += (
            " A scorer of probabilities needs classifiers that have predict_proba. "
            "`metadask status` gives each cause."
        )
    return message

"""A scenario that metadask exported, as the study that it came from.

Two files of our own hold what ASlib has no place for. `NOTES` has the original names, the families
and the attributes. `SCORES` has a row for each instance and algorithm, and a column
``stage.score.k`` for each stored score's truth, its k-th CV repeat and its k-th procedure.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from metadask.analysis.imports.frame import CELL, attributes
from metadask.analysis.imports.runs import PAIR, chosen_measure, performance, statuses
from metadask.analysis.imports.scenario import FEATURES, FOLDS, Scenario
from metadask.analysis.score import ERROR, with_score
from metadask.common.errors import MetadaskError, warn
from metadask.store import FAULTS, Status

NOTES, SCORES = "metadask.json", "metadask_scores.arff"
FIRST_LINE = "Classifier selection, exported by metadask."
RUN_STATUSES = {Status.FAILED: "other", Status.TIMED_OUT: "timeout", Status.CRASHED: "crash"}
STAGES = {"true": (), "cv": ("repeat",), "estimated": ("procedure",)}


@dataclass
class ExportNotes:
    """`classifiers` and `measures` map names in the scenario to those in the study.

    `datasets` maps "source/draw" to the number, source, draw and family. The first of `scores` is
    the scenario's performance. With `majority`, a failed run has the majority-class rule's values.
    """

    classifiers: dict[str, str]
    measures: dict[str, str]
    datasets: dict[str, tuple[int, str, int, str]]
    attrs: dict[str, Any]
    scores: list[str] = field(default_factory=lambda: [ERROR])
    procedures: list[str] = field(default_factory=list)
    majority: bool = True
    format: int = 1


def is_exported(scenario: Scenario, runs: pd.DataFrame) -> bool:
    """One that has gained instances from elsewhere is read as any other."""
    has_notes = {NOTES, SCORES} <= {*scenario.files}
    is_release_1 = scenario.text("readme.txt").startswith(FIRST_LINE) and "true_error" in runs
    if not ((has_notes or is_release_1) and {FEATURES, FOLDS} <= {*scenario.files}):
        return False
    return bool(runs["instance_id"].str.fullmatch(r"[^/]+/\d{1,15}/\d{1,15}").all())


def read_exported(
    scenario: Scenario, runs: pd.DataFrame, measure: str | None, par: float | None
) -> xr.Dataset:
    first = chosen_measure(scenario, None)
    truth = performance(scenario, runs, first, par)
    instances = runs["instance_id"].unique()
    features, folds = scenario.features(instances), scenario.folds(instances)
    assert features is not None
    assert folds is not None
    folds = folds.groupby(lambda name: name.rpartition("/")[0], sort=False).first()
    if {NOTES, SCORES} <= {*scenario.files}:
        notes = _read_notes(scenario, folds.index)
        scores = scenario.table(SCORES, ["algorithm"]).drop_duplicates(PAIR).set_index(PAIR)
    else:
        notes, scores = _of_release_1(scenario, runs, features, folds)
    scores = scores.reindex(truth.index).assign(**{"true.0.0": truth})
    results = _restored(notes, runs, scores, features)
    results = results.assign_coords(meta_fold=("dataset", folds.reindex(list(notes.datasets))))
    return with_score(results, notes.scores[0] if measure in (None, first.name) else measure)


def _read_notes(scenario: Scenario, datasets: pd.Index) -> ExportNotes:
    try:
        notes = ExportNotes(**json.loads(scenario.text(NOTES)))
        if notes.format != ExportNotes.format:
            raise ValueError(f"its format is {notes.format}, which needs a newer metadask")
        origins = {name: notes.datasets[name] for name in datasets}
        notes.datasets = dict(sorted(origins.items(), key=lambda item: item[1]))
        notes.attrs = attributes(len(datasets), {}) | notes.attrs
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise MetadaskError(
            f"{scenario.files[NOTES]} does not fit the scenario: {error!r}. Export the study "
            "again, or delete that file to read the rest."
        ) from error
    return notes


def _of_release_1(
    scenario: Scenario, runs: pd.DataFrame, features: pd.DataFrame, folds: pd.Series
) -> tuple[ExportNotes, pd.DataFrame]:
    """It kept no families, but its folds do not split them. A generator's datasets are apart."""
    warn(f"The scenario has no {NOTES}, so real tables that share a fold count as one family.")
    parts = folds.index.to_series().str.rpartition("/")
    is_table = folds.groupby(parts[0]).transform("nunique") == 1
    families = ("fold " + folds.astype(str)).where(is_table, folds.index)
    origins = zip(parts[0], parts[2].astype(int), families, strict=True)
    estimates = {f"cv_error.{name}": name for name in runs["algorithm"].unique()}
    metric = re.search(r"classifier's true ([\w ]+)\.", scenario.text("readme.txt"))
    notes = ExportNotes(
        classifiers={},
        measures={name: name for name in features if name not in (*estimates, "n_train")},
        datasets={name: (at, *next(origins)) for at, name in enumerate(folds.index)},
        attrs=attributes(len(folds), {"metric": metric and metric[1].replace(" ", "_")}),
    )
    cv = features.filter(list(estimates)).rename(columns=estimates).stack()
    return notes, pd.DataFrame({"cv.0.0": cv}) if len(cv) else pd.DataFrame(index=cv.index)


def _restored(
    notes: ExportNotes, runs: pd.DataFrame, scores: pd.DataFrame, features: pd.DataFrame
) -> xr.Dataset:
    sizes = sorted({int(name.rpartition("/")[2]) for name in features.index})
    instances = [f"{dataset}/{size}" for size in sizes for dataset in notes.datasets]
    algorithms = runs["algorithm"].unique()
    shape = len(sizes), len(notes.datasets), len(algorithms)
    marks = statuses(runs, instances, algorithms).reshape(shape)
    status = np.where(marks == "", Status.LEFT_OUT, Status.OK).astype("i1")
    for fault, mark in RUN_STATUSES.items() if notes.majority else ():
        status[marks == mark] = fault
    features = features.reindex(instances)
    values = features.reindex(columns=list(notes.measures)).to_numpy(float)
    numbers, sources, draws, families = map(np.array, zip(*notes.datasets.values(), strict=True))
    results = xr.Dataset(
        {
            "status": (CELL, status),
            "meta_feature": ((*CELL[:2], "feature"), values.reshape(*shape[:2], values.shape[1])),
        },
        {
            "n_train": sizes,
            "dataset": numbers,
            "classifier": [notes.classifiers.get(name, name) for name in algorithms],
            "feature": np.array(list(notes.measures.values()), str),
            "source": ("dataset", sources),
            "draw": ("dataset", draws),
            "family": ("dataset", families),
        },
        notes.attrs,
    )
    if "n_train" in features and "n_train" not in notes.measures:
        results["n_rows"] = (
            CELL[:2],
            features["n_train"].fillna(-1).to_numpy(int).reshape(shape[:2]),
        )
    if not notes.majority:
        results["run_status"] = CELL, marks
    cells = scores.reindex(pd.MultiIndex.from_product([instances, algorithms]))
    return _with_scores(results, notes, cells)


def _with_scores(results: xr.Dataset, notes: ExportNotes, cells: pd.DataFrame) -> xr.Dataset:
    found: dict[str, list[xr.DataArray]] = {}
    for place, score in sorted(enumerate(notes.scores), key=lambda item: item[1]):
        for stage, more in STAGES.items():
            if len((columns := cells.filter(regex=rf"^{stage}\.{place}\.")).columns):
                values = columns.to_numpy(float).reshape(
                    *results["status"].shape, *[-1] * len(more)
                )
                name = f"{stage}_{'error' if score == ERROR else 'score'}"
                found.setdefault(name, []).append(xr.DataArray(values, dims=(*CELL, *more)))
    faults = results["status"].isin(FAULTS)
    for name, parts in found.items():
        array = parts[0] if name.endswith("error") else xr.concat(parts, "scorer")
        array = array.transpose(*parts[0].dims, ...)
        if faults.any() and not name.startswith("estimated"):
            results[f"majority_{name}"] = array.where(faults).max("classifier")
            array = array.where(~faults)
        results[name] = array
    coords = {
        "scorer": sorted(set(notes.scores) - {ERROR}),
        "procedure": notes.procedures,
        "repeat": range(results.sizes.get("repeat", 0)),
    }
    return results.assign_coords({dim: coords[dim] for dim in coords if dim in results.dims})

"""A selection study as an ASlib scenario (Bischl et al., 2016).

Our tests load it with the ``asf`` package.

- An instance is a finished dataset at one size, named ``source/draw/n_train``.
- The performance is ``true_error``. With ``--score roc_auc`` it is ``true_roc_auc``, and datasets
  where that is undefined are left out with a warning.
- The features are each classifier's mean CV error or score, ``n_train`` and the stored measures.
- ``cv.arff`` has up to ten folds, which keep families together.
- A failed run has the status "other", "timeout" or "crash", and the error of the majority-class
  rule.
- The cutoff time is 1, since readers need a number.

Names are reduced to ASCII letters, digits and ``_.-``, and ``readme.txt`` lists each change. The
files ``metadask.json`` and ``metadask_scores.arff`` hold whatever ASlib has no place for.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from metadask.analysis.imports import exported
from metadask.analysis.results import (
    definition_of,
    families_of,
    has_estimates,
    is_imported,
    labels_of,
    losses,
    read_results,
    require_finished,
    warn_of_pending,
)
from metadask.analysis.score import ERROR, score_of, with_score
from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selection.held_out import default_folds
from metadask.analysis.selection.reading import EvidenceReader, size_readers, why_undefined
from metadask.common.errors import MetadaskError, warn
from metadask.common.files import drafts
from metadask.store import Status

_KEYS = ["instance_id", "repetition"]
_SCORES = exported.SCORES.removesuffix(".arff")
_RUN_STATUSES = ("ok", "timeout", "memout", "not_applicable", "crash", "other")
_RUN_STATUS = f"{{{', '.join(_RUN_STATUSES)}}}"
_STEP_STATUS = "{ok, timeout, memout, presolved, crash, other}"
_README = """\
{first_line}

An instance is one dataset at one training size, named source/draw/n_train. The performance is a
classifier's true {metric}. A run whose status is not ok has {of_failures}.
The features are any CV estimates and the stored measures. Each measure is a step of its
own, and is missing where it is undefined or failed. The folds keep related datasets together.
A cutoff of 1 is only there for readers that need a number.
The files whose names start with metadask are no part of ASlib. With them, `metadask.read_aslib`
restores the original names, the families, the repeats and the other scores.
"""


def write_scenario(results: xr.Dataset, folder: Path) -> None:
    scenario = _Scenario(read_results(results, "selection"), _plain(folder.resolve().name))
    folder.mkdir(parents=True, exist_ok=True)
    with drafts() as draft, ExitStack() as stack:
        files = {}
        for tables in scenario.pieces():
            for name, table in tables.items():
                if name not in files:
                    files[name] = stack.enter_context(draft(folder / f"{name}.arff").open("w"))
                    files[name].write(scenario.header(name, table))
                table.to_csv(
                    files[name], header=False, index=False, na_rep="?", lineterminator="\n"
                )
        description = yaml.safe_dump(scenario.description(), sort_keys=False)
        draft(folder / "description.txt").write_text(description)
        draft(folder / exported.NOTES).write_text(json.dumps(asdict(scenario.notes()), default=str))
        draft(folder / "readme.txt").write_text(scenario.readme())


class _Scenario:
    def __init__(self, results: xr.Dataset, name: str) -> None:
        self.results, self.name, self.score = results, name, score_of(results)
        measure = self.score.label if is_imported(results) else self.score.name
        self.performance, self.cv_step = (f"{stage}_{_plain(measure)}" for stage in ("true", "cv"))
        stored = [*[ERROR] * ("true_error" in results), *labels_of(results, "scorer")]
        self.scores = list(dict.fromkeys([self.score.name, *stored]))
        self.algorithms = _plain_names(labels_of(results, "classifier"))
        self.cv_errors = [f"{self.cv_step}.{each}" for each in self.algorithms.values()]
        self.cv_errors *= has_estimates(results)
        sizes = ["n_train"] * ("n_rows" in results)
        measures = list(dict.fromkeys([*sizes, *labels_of(results, "feature")]))
        self.measures = _plain_names(measures, taken=[*_KEYS, self.cv_step, *self.cv_errors])
        self.sources = _plain_names(np.unique(results["source"].values).tolist())
        self.readers, self.statuses = size_readers(results, measures)
        require_finished(results, self.statuses)
        warn_of_pending(self.statuses)
        self.folds = 1 + default_folds(families_of(results, hashed=True))
        if "meta_fold" in results.coords:
            self.folds = results["meta_fold"].values

    def pieces(self) -> Iterator[dict[str, pd.DataFrame]]:
        """Some instances' rows of each file."""
        n_undefined, finished = 0, self.statuses == Status.OK
        for reader, done in zip(self.readers, finished, strict=True):
            for datasets in reader.runs(np.flatnonzero(done)):
                evidence, truth, _ = reader.read(datasets)
                known = reader.defined(evidence, truth)
                n_undefined += int((~known).sum())
                if known.any():
                    yield self._tables(reader, datasets[known], evidence.take(known), truth[known])
        if n_undefined == finished.sum():
            raise MetadaskError(why_undefined(self.results, n_undefined))
        if n_undefined:  # ASlib allows no gap among the runs.
            warn(why_undefined(self.results, n_undefined))

    def header(self, file: str, table: pd.DataFrame) -> str:
        words = _STEP_STATUS if file == "feature_runstatus" else _RUN_STATUS
        types = {name: "NUMERIC" if table[name].dtype.kind in "if" else words for name in table}
        types |= dict.fromkeys(
            ["instance_id", *["algorithm"] * (file in ("algorithm_runs", _SCORES))], "STRING"
        )
        attributes = "".join(f"@ATTRIBUTE {name} {kind}\n" for name, kind in types.items())
        return f"@RELATION {file.upper()}_{self.name}\n\n{attributes}\n@DATA\n"

    def description(self) -> dict[str, Any]:
        steps = {self.cv_step: self.cv_errors} if self.cv_errors else {}
        steps |= {name: [name] for name in self.measures.values()}
        timing = definition_of(self.results) if self.score.scorer is None else {}
        return {
            "scenario_id": self.name,
            "performance_measures": [self.performance],
            "maximize": [self.score.greater_is_better],
            "performance_type": ["runtime" if timing.get("is_runtime") else "solution_quality"],
            "algorithm_cutoff_time": timing.get("cutoff") or 1,
            "algorithm_cutoff_memory": "?",
            "features_cutoff_time": "?",
            "features_cutoff_memory": "?",
            "algorithms_deterministic": list(self.algorithms.values()),
            "algorithms_stochastic": [],
            "metainfo_algorithms": {
                name: {"configuration": "", "deterministic": True}
                for name in self.algorithms.values()
            },
            "number_of_feature_steps": len(steps),
            "feature_steps": {step: {"provides": list(names)} for step, names in steps.items()},
            "default_steps": list(steps),
            "features_deterministic": [*self.cv_errors, *self.measures.values()],
            "features_stochastic": [],
        }

    def readme(self) -> str:
        pairs = [*self.algorithms.items(), *self.measures.items(), *self.sources.items()]
        renamed = "".join(f"\n{new} stands for {old!a}." for old, new in pairs if old != new)
        of_failures = "that of the majority-class rule" if self._majority else "its recorded value"
        text = _README.format(
            first_line=exported.FIRST_LINE, metric=self.score.label, of_failures=of_failures
        )
        return (text + renamed + "\n" * bool(renamed)).encode("ascii", "backslashreplace").decode()

    def notes(self) -> exported.ExportNotes:
        columns = (self.results[n].values.tolist() for n in ("dataset", "source", "draw", "family"))
        stored = labels_of(self.results, "feature")
        return exported.ExportNotes(
            classifiers={new: old for old, new in self.algorithms.items()},
            measures={self.measures[name]: name for name in stored},
            datasets={
                f"{self.sources[row[1]]}/{row[2]}": row for row in zip(*columns, strict=True)
            },
            attrs={name: value for name, value in self.results.attrs.items() if name != "score"},
            scores=self.scores,
            procedures=labels_of(self.results, "procedure"),
            majority=self._majority,
        )

    @property
    def _majority(self) -> bool:
        return "run_status" not in self.results

    def _tables(
        self, reader: EvidenceReader, datasets: np.ndarray, evidence: Evidence, truth: np.ndarray
    ) -> dict[str, pd.DataFrame]:
        part = self.results.sel(n_train=reader.n_train, drop=True).isel(dataset=datasets)
        origins = zip(part["source"].values.tolist(), part["draw"].values.tolist(), strict=True)
        ids = [f"{self.sources[source]}/{draw}/{reader.n_train}" for source, draw in origins]
        keys = pd.DataFrame({"instance_id": ids, "repetition": 1})
        runs = keys.merge(pd.DataFrame({"algorithm": list(self.algorithms.values())}), how="cross")
        measures = pd.DataFrame(evidence.by_dataset, keys.index).rename(columns=self.measures)
        measures = measures.where(np.isfinite(measures))
        steps = measures.notna().map({True: "ok", False: "other"}.get)
        cv = pd.DataFrame(dict(zip(self.cv_errors, self.score.signed(evidence.cv).T, strict=False)))
        performance = {self.performance: self.score.signed(truth).ravel()}
        return {
            "algorithm_runs": runs.assign(**performance, runstatus=_run_statuses(part)),
            "feature_values": keys.join(cv).join(measures),
            "feature_runstatus": keys.assign(**{self.cv_step: "ok"} if len(cv) else {}).join(steps),
            "cv": keys.assign(fold=self.folds[datasets])[self.folds[datasets] >= 0],
            _SCORES: runs.join(_all_scores(part, self.scores)),
        }


def _run_statuses(part: xr.Dataset) -> list[str]:
    if "run_status" in part:
        marks = part["run_status"].values.ravel().tolist()
        return [mark if mark in _RUN_STATUSES else "other" for mark in marks]
    return [
        exported.RUN_STATUSES.get(mark, "ok") for mark in part["status"].values.ravel().tolist()
    ]


def _all_scores(part: xr.Dataset, names: list[str]) -> pd.DataFrame:
    """The columns of `exported.SCORES`. The truth of the first score is among the runs."""
    lazy = {}
    for place, name in enumerate(names):
        score = score_of(scored := with_score(part, name))
        for stage in exported.STAGES:
            if score.stored(scored, stage) is not None and (place or stage != "true"):
                lazy[f"{stage}.{place}"] = score.signed(losses(scored, stage)).variable
    columns = {}
    for prefix, array in xr.Dataset(lazy).compute().items():
        values = array.transpose("dataset", "classifier", ...).values
        for k, column in enumerate(values.reshape(-1, *values.shape[2:] or [1]).T):
            columns[f"{prefix}.{k}"] = column
    return pd.DataFrame(columns)


def _plain_names(names: list[str], taken: Iterable[str] = ()) -> Mapping[str, str]:
    """Distinct names in the few characters that ASlib allows. Those that are so already stay."""
    used = set(taken)
    plain = {name: name for name in names if name == _plain(name) and name not in used}
    used |= set(plain)
    for name in names:
        if name not in plain:
            plain[name] = _plain(name)
            while plain[name] in used:
                plain[name] += "_"
            used.add(plain[name])
    return {name: plain[name] for name in names}


def _plain(name: str) -> str:
    return re.sub(r"^[.-]+|[^\w.-]+", "_", name, flags=re.ASCII) or "_"

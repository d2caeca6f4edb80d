"""A selection study as an ASlib scenario (Bischl et al., 2016)."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import yaml

from metadask.analysis.results import (
    families_of,
    labels_of,
    read_results,
    require_finished,
    warn_of_pending,
)
from metadask.analysis.score import score_of
from metadask.analysis.selection.held_out import default_folds
from metadask.analysis.selection.reading import EvidenceReader, size_readers
from metadask.common.files import drafts
from metadask.store import Status

_KEYS = ["instance_id", "repetition"]
_RUN_STATUSES = {Status.FAILED: "other", Status.TIMED_OUT: "timeout", Status.CRASHED: "crash"}
_RUN_STATUS = "{ok, timeout, memout, not_applicable, crash, other}"
_STEP_STATUS = "{ok, timeout, memout, presolved, crash, other}"
_README = """\
Classifier selection, exported by metadask.

An instance is one dataset at one training size, named source/draw/n_train. The performance is a
classifier's true {metric}. A run whose status is not ok has that of the majority-class rule.
The features are its cross-validated estimates and the stored measures. Each measure is a step of
its own, and is missing where it is undefined or failed. The folds keep related datasets together.
Time was not measured: the cutoff of 1 is there for readers that need a number.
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
        draft(folder / "readme.txt").write_text(scenario.readme())


class _Scenario:
    def __init__(self, results: xr.Dataset, name: str) -> None:
        self.results, self.name, self.score = results, name, score_of(results)
        self.performance, self.cv_step = (f"{s}_{_plain(self.score.name)}" for s in ("true", "cv"))
        self.algorithms = _plain_names(labels_of(results, "classifier"))
        self.cv_errors = [f"{self.cv_step}.{each}" for each in self.algorithms.values()]
        measures = list(dict.fromkeys(["n_train", *labels_of(results, "feature")]))
        self.measures = _plain_names(measures, taken=[*_KEYS, self.cv_step, *self.cv_errors])
        self.sources = _plain_names(np.unique(results["source"].values).tolist())
        self.readers, self.statuses = size_readers(results, measures)
        require_finished(results, self.statuses)
        warn_of_pending(self.statuses)
        self.folds = 1 + default_folds(families_of(results, hashed=True))

    def pieces(self) -> Iterator[dict[str, pd.DataFrame]]:
        """Some instances' rows of each file."""
        for reader, status in zip(self.readers, self.statuses, strict=True):
            for datasets in reader.runs(np.flatnonzero(status == Status.OK)):
                yield self._tables(reader, datasets)

    def header(self, file: str, table: pd.DataFrame) -> str:
        words = _STEP_STATUS if file == "feature_runstatus" else _RUN_STATUS
        types = {name: "NUMERIC" if table[name].dtype.kind in "if" else words for name in table}
        types |= dict.fromkeys(
            ["instance_id", *["algorithm"] * (file == "algorithm_runs")], "STRING"
        )
        attributes = "".join(f"@ATTRIBUTE {name} {kind}\n" for name, kind in types.items())
        return f"@RELATION {file.upper()}_{self.name}\n\n{attributes}\n@DATA\n"

    def description(self) -> dict[str, Any]:
        steps = {self.cv_step: self.cv_errors} | {name: [name] for name in self.measures.values()}
        return {
            "scenario_id": self.name,
            "performance_measures": [self.performance],
            "maximize": [self.score.greater_is_better],
            "performance_type": ["solution_quality"],
            "algorithm_cutoff_time": 1,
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
        return _README.format(metric=self.score.label) + renamed + "\n" * bool(renamed)

    def _tables(self, reader: EvidenceReader, datasets: np.ndarray) -> dict[str, pd.DataFrame]:
        evidence, truth, _ = reader.read(datasets)
        part = self.results["status"].sel(n_train=reader.n_train).isel(dataset=datasets)
        origins = zip(part["source"].values.tolist(), part["draw"].values.tolist(), strict=True)
        ids = [f"{self.sources[source]}/{draw}/{reader.n_train}" for source, draw in origins]
        keys = pd.DataFrame({"instance_id": ids, "repetition": 1})
        runs = keys.merge(pd.DataFrame({"algorithm": list(self.algorithms.values())}), how="cross")
        marks = [_RUN_STATUSES.get(mark, "ok") for mark in part.values.ravel().tolist()]
        measures = pd.DataFrame(evidence.by_dataset).rename(columns=self.measures)
        measures = measures.where(np.isfinite(measures))
        steps = measures.notna().map({True: "ok", False: "other"}.get)
        cv = pd.DataFrame(self.score.signed(evidence.cv), columns=self.cv_errors)
        performance = {self.performance: self.score.signed(truth).ravel()}
        return {
            "algorithm_runs": runs.assign(**performance, runstatus=marks),
            "feature_values": keys.join(cv).join(measures),
            "feature_runstatus": keys.assign(**{self.cv_step: "ok"}).join(steps),
            "cv": keys.assign(fold=self.folds[datasets]),
        }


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

"""The runs of an ASlib scenario, with one value for each instance and algorithm."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metadask.analysis.imports.columns import described, numbers
from metadask.analysis.imports.scenario import DESCRIPTION, RUNS, PerformanceMeasure, Scenario
from metadask.common.errors import MetadaskError, warn
from metadask.common.names import unknown_name
from metadask.common.wording import counted, listed, quoted
from metadask.tables.cells.spellings import Names

PAIR = ["instance_id", "algorithm"]
_KEYS = [*PAIR, "repetition"]


def chosen_measure(scenario: Scenario, name: str | None) -> PerformanceMeasure:
    measures = scenario.measures()
    names = [each.name for each in measures]
    if (place := 0 if name is None else Names(names).named(str(name))) is None:
        raise unknown_name("measure", name, names)
    measure = measures[place]
    if measure.maximise is None and not measure.is_runtime:
        raise MetadaskError(
            f"{scenario.files[DESCRIPTION]} does not say whether to maximize "
            f"{quoted(measure.name)}. Its `maximize` needs true or false for each measure."
        )
    return replace(measure, maximise=bool(measure.maximise))


def read_runs(scenario: Scenario) -> pd.DataFrame:
    runs = scenario.table(RUNS, ["algorithm"]).drop_duplicates(ignore_index=True)
    if (again := runs.duplicated(_KEYS)).any():
        raise MetadaskError(
            f"{scenario.files[RUNS]} has {counted(again.sum(), 'duplicate run')} with other "
            f"values. The first is {described(runs[_KEYS], again.argmax())}. Give each run of an "
            "algorithm on an instance its own repetition."
        )
    statuses = runs["runstatus"].astype(object).fillna("other") if "runstatus" in runs else "ok"
    return runs.assign(runstatus=pd.Series(statuses, runs.index, str).str.lower())


def performance(
    scenario: Scenario, runs: pd.DataFrame, measure: PerformanceMeasure, par: float | None = None
) -> pd.Series:
    """By instance and algorithm, the mean of the repetitions."""
    values = numbers(runs, _column(scenario, runs, measure.name))
    if par is not None and not (measure.is_runtime and scenario.cutoff):
        raise MetadaskError("par= needs a measure of runtime, and an algorithm_cutoff_time.")
    if measure.is_runtime and scenario.cutoff:
        values = _charged(values, runs, scenario.cutoff, par)
    by_pair = values.groupby([runs[name] for name in PAIR], sort=False)
    if n_partial := (values.isna() & (by_pair.transform("count") > 0)).sum():
        warn(f"Means leave out {counted(n_partial, 'repetition')} with no {quoted(measure.name)}.")
    return by_pair.mean()


def statuses(runs: pd.DataFrame, instances: Any, algorithms: Any) -> np.ndarray:
    """``[instance, algorithm]``. Of repetitions, the first that is not ok, and "" for no run."""
    unsuccessful = runs["runstatus"].where(runs["runstatus"] != "ok")
    marks = unsuccessful.groupby([runs[name] for name in PAIR]).first().fillna("ok")
    return np.array(marks.unstack().reindex(index=instances, columns=algorithms).fillna(""), str)


def _column(scenario: Scenario, runs: pd.DataFrame, name: str) -> str:
    columns = [each for each in runs if each not in (*_KEYS, "runstatus")]
    if (place := Names(columns).named(name)) is not None:
        return columns[place]
    if len(columns) == len(scenario.measures()) == 1:
        warn(f"{RUNS} has no {quoted(name)}, so its one measure, {listed(columns)}, is read.")
        return columns[0]
    raise MetadaskError(f"{scenario.files[RUNS]} has no {quoted(name)}, only {listed(columns)}.")


def _charged(times: pd.Series, runs: pd.DataFrame, cutoff: float, par: float | None) -> pd.Series:
    unsolved = runs["runstatus"] != "ok"
    if par is not None:
        return times.mask(unsolved, par * cutoff)
    if (blank := unsolved & times.isna()).any():
        warn(f"The cutoff stands in for {counted(blank.sum(), 'unsuccessful run')} with no time.")
        times = times.mask(blank, cutoff)
    fastest = times.mask(unsolved).groupby(runs["instance_id"]).transform("min")
    if n_early := (unsolved & (times < fastest)).sum():
        warn(
            f"{counted(n_early, 'unsuccessful run')} ended before any algorithm had solved the "
            "instance, and so beat them all. `read_aslib(folder, par=10)` charges ten cutoffs."
        )
    return times

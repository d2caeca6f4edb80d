"""`read_aslib`: an ASlib scenario (Bischl et al., 2016) as the results of a study."""

import os
from numbers import Real

import pandas as pd
import xarray as xr

from metadask.analysis.imports.exported import is_exported, read_exported
from metadask.analysis.imports.frame import CELL, from_frame
from metadask.analysis.imports.runs import chosen_measure, performance, read_runs, statuses
from metadask.analysis.imports.scenario import PerformanceMeasure, Scenario
from metadask.common.errors import MetadaskError


def read_aslib(
    folder: str | os.PathLike[str], *, measure: str | None = None, par: float | None = None
) -> xr.Dataset:
    """Results from an ASlib scenario. Nothing in it is run, and nothing is changed.

    Parameters
    ----------
    folder : path
    measure : the name of one of its performance measures, optional
        By default the first.
    par : number, optional
        For a runtime: a run whose status is not ok costs so many cutoffs, as in PAR10. By default
        recorded values are kept whatever the status.

    Returns
    -------
    xarray.Dataset
        As from `from_frame`, with instances as datasets and algorithms as classifiers. It also has
        each cell's `run_status`, and the folds of cv.arff as `meta_fold`.

    Notes
    -----
    Only ``description.txt`` and ``algorithm_runs.arff`` are needed, and names may be in any letter
    case. The description may have the early form, with commas in place of lists.

    - Each instance is a family of its own. The performances and features of its repetitions are
      averaged.
    - A warning says so if a run that failed early is the fastest. An unsuccessful run of unknown
      runtime counts as the cutoff.
    - An instance with a run that is absent or ``?`` is left out, with a warning.
    - The features of all steps are read. ``?`` is undefined, but the -512 that some scenarios write
      in its place stays a number.
    - The first repetition of ``cv.arff`` gives the folds for ``split="given"``. An instance without
      a fold is only trained on.
    - The costs of features, presolving and the features of algorithms are not read.

    A scenario that metadask exported comes back as its study, and `evaluate` gives the same numbers
    on both. It lacks only pending datasets, kept predictions, losses by row, times and the causes
    of failures. An export of release 1 has just the errors, the mean CV errors and the measures,
    under reduced names, and its real tables count as one family where they share a fold.

    Examples
    --------
    >>> from pathlib import Path
    >>> Path("toy").mkdir()
    >>> _ = Path("toy/description.txt").write_text('''
    ... performance_measures: [accuracy]
    ... maximize: [true]
    ... ''')
    >>> _ = Path("toy/algorithm_runs.arff").write_text('''@relation runs
    ... @attribute instance_id string
    ... @attribute repetition numeric
    ... @attribute algorithm string
    ... @attribute accuracy numeric
    ... @attribute runstatus {ok}
    ... @data
    ... iris,1,svm,0.97,ok
    ... iris,1,tree,0.94,ok
    ... ''')
    >>> md.read_aslib("toy").classifier.values.tolist()
    ['svm', 'tree']
    """
    if par is not None and (isinstance(par, bool) or not isinstance(par, Real) or not par >= 1):
        raise MetadaskError(f"par must be a number of at least 1, not {par!r}.")
    scenario = Scenario(folder)
    runs = read_runs(scenario)
    if is_exported(scenario, runs):
        results = read_exported(scenario, runs, measure, par)
    else:
        results = _published(scenario, runs, chosen_measure(scenario, measure), par)
    results.attrs["definition"]["imported"] = f"the ASlib scenario {scenario.name}"
    return results


def _published(
    scenario: Scenario, runs: pd.DataFrame, measure: PerformanceMeasure, par: float | None
) -> xr.Dataset:
    frame = performance(scenario, runs, measure, par).rename(measure.name).reset_index()
    instances = frame["instance_id"].unique()
    features = scenario.features(instances)
    if features is not None:  # A feature may be named as the measure is, such as "time".
        features = features.rename(columns={measure.name: f"feature {measure.name}"})
    results = from_frame(
        frame,
        dataset="instance_id",
        classifier="algorithm",
        truth=measure.name,
        greater_is_better=measure.maximise,
        features=features,
        incomplete="drop",
    )
    instances, algorithms = results["source"].values, results["classifier"].values
    results["run_status"] = CELL, statuses(runs, instances, algorithms)[None]
    if (folds := scenario.folds(instances)) is not None:
        results = results.assign_coords(meta_fold=("dataset", folds.to_numpy()))
    if measure.is_runtime:
        results.attrs["definition"].update(is_runtime=True, cutoff=scenario.cutoff, par=par)
    return results

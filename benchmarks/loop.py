"""metadask beside the scikit-learn loop that a researcher would write, on the same two cores.

Run it with ``python -m benchmarks.loop [--ratios]``, on a machine that is doing nothing else. On a
busy one, even the ratios of processor time mislead.
"""

import argparse
import resource
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, parallel_config
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import metadask as md
from metadask.common.threads import one_thread
from metadask.crossval import TrainingSet
from metadask.engine import Address, connect

WORKERS = 2

# The loop's k and kernel width are fixed, while metadask tunes both inside every fold.
EQUIVALENTS = {
    "nearest_mean": NearestCentroid(),
    "1nn": KNeighborsClassifier(1),
    "knn": KNeighborsClassifier(5),
    "fisher": RidgeClassifier(alpha=1e-8),
    "qda": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
    "parzen": KNeighborsClassifier(15, weights="distance"),
    "stump": DecisionTreeClassifier(max_depth=1),
    "linear_svm": SVC(kernel="linear"),
    "rbf_svm": SVC(),
}


@dataclass(frozen=True)
class Case:
    make_universe: Callable[[], Any]
    names: list[str]
    n_train: Any
    repeats: int
    n_datasets: int

    def study(self, n_datasets: int, classifiers: Any = None) -> md.Study:
        return md.Study(
            self.make_universe(),
            classifiers or self.names,
            n_datasets=n_datasets,
            n_train=self.n_train,
            repeats=self.repeats,
            accelerate=False,
        )


def parzen_universe() -> Any:
    tables = {
        f"table-{seed}": make_classification(500, 15, n_informative=6, random_state=seed)
        for seed in range(10)
    }
    return md.universes.Parzen(tables, standardise=True)


CASES = {
    "gaussian-banana": Case(
        lambda: "gaussian-banana", ["nearest_mean", "1nn"], md.Between(20, 100), 10, 20_000
    ),
    "difficult": Case(
        lambda: "difficult", ["nearest_mean", "fisher"], md.Between(20, 100), 5, 20_000
    ),
    "parzen": Case(parzen_universe, [name for name in EQUIVALENTS if name != "1nn"], 50, 5, 1_000),
}


class Seconds(NamedTuple):
    """What a dataset takes by the clock, and of the processors' time."""

    clock: float
    processor: float


def loop_body(study: md.Study, names: list[str], repeats: int, index: int) -> tuple[list, float]:
    """Scores and processor time. The rows come from metadask's generators, which beat NumPy's."""
    began, data = time.process_time(), study.dataset(index)
    X_test = np.ascontiguousarray(data.X_test)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=index)
    scores = []
    with warnings.catch_warnings(action="ignore"):
        for name in names:
            estimator = clone(EQUIVALENTS[name])
            scores.append(cross_val_score(estimator, data.X_train, data.y_train, cv=folds).mean())
            scores.append(estimator.fit(data.X_train, data.y_train).score(X_test, data.y_test))
    return scores, time.process_time() - began


def time_loop(case: Case, n_datasets: int) -> Seconds:
    """On warm processes."""
    study = case.study(n_datasets)
    body = delayed(partial(loop_body, study, case.names))
    with parallel_config("loky", inner_max_num_threads=1), Parallel(WORKERS) as parallel:
        parallel(body(1, index % n_datasets) for index in range(2 * WORKERS))
        began = time.perf_counter()
        spent = [each for _, each in parallel(body(case.repeats, i) for i in range(n_datasets))]
    return Seconds((time.perf_counter() - began) / n_datasets, sum(spent) / n_datasets)


def time_run(case: Case, n_datasets: int, client: Any, classifiers: Any = None) -> Seconds:
    """A whole run, from the declaration to the opened store. The scheduler is in this process."""

    def now() -> np.ndarray:
        workers = sum(client.run(time.process_time).values())
        return np.array([time.perf_counter(), time.process_time() + workers])

    with tempfile.TemporaryDirectory() as folder:
        warm_up = case.study(8 if classifiers else min(200, n_datasets // 4), classifiers)
        warm_up.run(Path(folder, "warm-up.zarr"), client, progress=False)
        began = now()
        case.study(n_datasets, classifiers).run(Path(folder, "run.zarr"), client, progress=False)
        return Seconds(*(now() - began) / n_datasets)


def stage_seconds(case: Case, n_datasets: int) -> dict[str, float]:
    """Processor seconds a dataset in each stage of a task, measured in this process."""
    job = case.study(n_datasets)._job()
    sampling = job.sampling
    estimators, series = list(job.classifiers.values()), list(sampling.draws)
    spent: Counter[str] = Counter()

    def timed(stage: str, work: Callable[..., Any], *arguments: Any) -> Any:
        began = time.process_time()
        result = work(*arguments)
        spent[stage] += time.process_time() - began  # type: ignore[assignment]
        return result

    for draw in range(-len(series), n_datasets):
        if draw == 0:
            spent.clear()
        address = Address(series[draw % len(series)], abs(draw), sampling.sizes[0])
        drawn = timed("rows and folds", sampling.draw, address)
        training = timed(
            "rows and folds", partial(TrainingSet, drawn.train, preprocess=sampling.preprocesses)
        )
        folds = timed("rows and folds", job.folds_of, address, drawn)
        timed("rows and folds", getattr, training, "X")
        timed("cross-validation", training.out_of_fold, estimators, folds)
        fitted = [timed("full fits", training.fit, estimator) for estimator in estimators]
        for each in fitted:
            if drawn.class_errors is None or each.model.linear_rule() is None:
                timed("drawing test points", getattr, drawn.test, "matrix")
                timed("predicting test points", each.predict, drawn.test)
    return {stage: seconds / n_datasets for stage, seconds in spent.items()}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def report_ratio(name: str, case: Case, n_datasets: int, loop: Seconds, client: Any) -> Seconds:
    ours = time_run(case, n_datasets, client)
    print(f"\n{name}: {len(case.names)} classifiers, {case.repeats} x 10 folds")
    print(f"  ms a dataset and core {'clock':>10} {'processor':>10}")
    for who, (clock, processor) in {"loop": loop, "metadask": ours}.items():
        print(f"  {who:21} {clock * WORKERS * 1e3:10.2f} {processor * 1e3:10.2f}")
    print("  times faster          {:10.0f} {:10.0f}".format(*np.divide(loop, ours)))
    memory = max(client.run(peak_megabytes).values())
    print(f"  a worker's peak memory so far:   {memory:.0f} MB", flush=True)
    return ours


def report_details(case: Case, n_datasets: int, ours: Seconds) -> None:
    with connect(workers=1) as client:
        alone = time_run(case, n_datasets, client)
    print(f"  two workers against one:         {alone.clock / ours.clock:.2f} times")
    with one_thread():
        stages = stage_seconds(case, max(10, n_datasets // 20))
    stages["scoring, scheduling and writing"] = ours.processor - sum(stages.values())
    for stage, seconds in stages.items():
        print(f"    {stage:32} {seconds * 1e3:7.3f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, action="append", help="the studies to run")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the datasets to run")
    parser.add_argument("--loop-datasets", type=int, default=60)
    parser.add_argument("--ratios", action="store_true", help="only the ratios and the memory")
    arguments = parser.parse_args()
    with connect(workers=WORKERS) as client:
        for name in arguments.only or CASES:
            case = CASES[name]
            n_datasets = max(10, int(case.n_datasets * arguments.scale))
            loop = time_loop(case, arguments.loop_datasets)
            ours = report_ratio(name, case, n_datasets, loop, client)
            if not arguments.ratios:
                own = {each: EQUIVALENTS[each] for each in case.names}
                theirs = time_run(case, arguments.loop_datasets, client, own)
                print(f"  with the loop's own estimators:  {loop.clock / theirs.clock:.2f} times")
                report_details(case, n_datasets, ours)


if __name__ == "__main__":
    main()

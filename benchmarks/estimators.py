"""A study of seven scikit-learn estimators, beside the loop over the same datasets and folds.

Run it with ``python -m benchmarks.estimators``. Times are processor seconds, which for metadask
are those of the client, the scheduler, the worker and its sandbox together. Where
scikit-learn-intelex can be imported, the loop runs once more under it.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import metadask as md
from metadask.common.threads import one_thread

ESTIMATORS = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "ridge": RidgeClassifier(),
    "naive Bayes": GaussianNB(),
    "lda": LinearDiscriminantAnalysis(),
    "knn": KNeighborsClassifier(),
    "svc": make_pipeline(StandardScaler(), SVC()),
    "search": GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3, 5, 9]}, cv=3),
}


def study(n_datasets: int) -> md.Study:
    tables = {
        f"table-{seed}": make_classification(500, 15, n_informative=6, random_state=seed)
        for seed in range(10)
    }
    universe = md.universes.Parzen(tables, standardise=True)
    return md.Study(universe, ESTIMATORS, n_datasets=n_datasets, n_train=60, repeats=3)


def loop_errors(data: Any, estimator: Any) -> list[float]:
    """Each repeat's pooled error, and then the error on the test points."""
    X, y = data.X_train, data.y_train
    guesses = [cross_val_predict(estimator, X, y, cv=PredefinedSplit(each)) for each in data.folds]
    tested = clone(estimator).fit(X, y).predict(np.ascontiguousarray(data.X_test))
    return [*np.mean(np.array(guesses) != y, axis=1), np.mean(tested != data.y_test)]


def time_loop(n_datasets: int) -> tuple[float, np.ndarray]:
    """Seconds a dataset, and ``errors[dataset, estimator, repeat or truth]``."""
    declared, errors = study(10 * n_datasets), []
    with one_thread(), warnings.catch_warnings(action="ignore"):
        for index in [0, *range(n_datasets)]:
            if len(errors) == 1:  # The first dataset warms up.
                began = time.process_time()
            data = declared.dataset(index)
            errors.append([loop_errors(data, each) for each in ESTIMATORS.values()])
    return (time.process_time() - began) / n_datasets, np.array(errors[1:])


def processor_seconds() -> float:
    """Of this process and all below it, ended or not."""
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(each.cpu_times()[:4]) for each in processes)


def time_study(n_datasets: int) -> tuple[float, Any]:
    """Seconds a dataset on a warm cluster, from the declaration to the loaded results."""
    with tempfile.TemporaryDirectory() as folder, md.connect(workers=1) as client:
        study(10).run(Path(folder, "warm-up.zarr"), client, progress=False)
        began = processor_seconds()
        results = study(n_datasets).run(Path(folder, "run.zarr"), client, progress=False).compute()
        return (processor_seconds() - began) / n_datasets, results.isel(n_train=0)


def report(n_datasets: int, loop_datasets: int) -> None:
    loop, errors = time_loop(loop_datasets)
    ours, results = time_study(n_datasets)
    shared = results.isel(dataset=slice(loop_datasets))
    print(f"routes: {results.attrs['routes']}")
    print(f"the loop  {loop * 1e3:7.1f} ms a dataset ({loop_datasets} datasets)")
    print(f"metadask  {ours * 1e3:7.1f} ms a dataset ({n_datasets} datasets)")
    print(f"faster than the loop: {loop / ours:.1f} times")
    for name, theirs in (("cv_error", errors[..., :-1]), ("true_error", errors[..., -1])):
        equal = np.isclose(shared[name], theirs, rtol=0, atol=1e-12)
        print(f"{name} equal to the loop's: {equal.sum()} of {equal.size} ({equal.mean():.1%})")
    if find_spec("sklearnex") is None:
        print("scikit-learn-intelex is not installed")
        return
    patched = [sys.executable, "-m", "sklearnex", "-m", "benchmarks.estimators", "--loop-only"]
    output = subprocess.check_output([*patched, f"--loop-datasets={loop_datasets}"], text=True)
    seconds = float(output.split()[-1])
    print(f"the loop with scikit-learn-intelex {seconds * 1e3:.1f} ms: {seconds / ours:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=500)
    parser.add_argument("--loop-datasets", type=int, default=20)
    parser.add_argument("--loop-only", action="store_true", help="print the loop's seconds")
    arguments = parser.parse_args()
    if arguments.loop_only:
        print(type(ESTIMATORS["knn"]), time_loop(arguments.loop_datasets)[0])
    else:
        report(arguments.datasets, arguments.loop_datasets)


if __name__ == "__main__":
    main()

"""CPU time of each built-in classifier on one dataset, and what its hot loops compile to.

Run ``python -m benchmarks.kernels [--large] [--assembly]``.
"""

import re
import time
from dataclasses import replace
from importlib import import_module
from unittest import mock

import click
import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import threadpool_limits

from metadask import classifiers
from metadask.classifiers import FoldBatch
from metadask.common.compiler import backend
from metadask.common.compiler.frontend import compile_kernel
from metadask.common.folds import assign_folds

EIGHT = ["nearest_mean", "knn", "fisher", "qda", "parzen", "stump", "linear_svm", "rbf_svm"]
TEN = [*EIGHT, "1nn", "lda"]

# Classifiers, sizes, features, repeats of ten folds, test points, one view a fold.
SMALL = [
    (["nearest_mean", "1nn"], [60] * 5, 2, 10, 20_000, False),
    (["nearest_mean", "fisher"], range(20, 101, 10), 100, 5, 0, False),
    (EIGHT, [50] * 5, 15, 5, 20_000, False),
    (EIGHT, [50] * 5, 15, 5, 20_000, True),
]
LARGE = [
    (TEN, [2000], 30, 1, 20_000, False),
    (TEN, [200], 10_000, 1, 1000, False),
    (["lda", "knn", "linear_svm"], [20_000], 30, 0, 2000, False),
]
HOT_LOOPS = [
    "linear.model._sides",
    "numerics.distance_blocks._fill",
    "neighbours.nearest_row._screen",
    "neighbours.kernel_screen.screen_sums",
    "neighbours.voting._kth_least",
    "neighbours.voting._add_votes",
    "neighbours.kernel_sums.class_sums",
    "gaussian.qda._add_squares",
    "svm.smo.to_kernel",
    "svm.smo.optimise",
    "svm.machines.machine_scores",
    "decisions.best_class",
]


def dataset(seed, n, d, repeats, n_test, many_views):
    rng = np.random.default_rng(seed)
    y = np.arange(n + n_test) % 2
    X = rng.normal(size=(len(y), d)) + y[:, None] * 1.5 / np.sqrt(d)
    batch = FoldBatch.from_folds(
        X[:n], y[:n], 2, assign_folds(y[:n], 10, range(repeats or 1), seed)
    )
    if many_views:
        batch = replace(batch, views=batch.views * rng.uniform(0.9, 1.1, (batch.n_folds, 1, d)))
    return X[:n], y[:n], batch if repeats else None, np.asfortranarray(X[n:])


def stage_times(estimators, X, y, batch, points):
    """Milliseconds as ``[classifier, stage]``. The first to need shared distances pays for them."""
    batch, times = batch and replace(batch), []
    for estimator in estimators:
        marks = [time.thread_time()]
        if batch:
            estimator.predict_folds(batch, with_scores=False)
        marks.append(time.thread_time())
        model = estimator.train(X, y, 2)
        marks.append(time.thread_time())
        if len(points):
            model.predict(points, with_scores=False)
        times.append([*marks, time.thread_time()])
    return np.diff(times) * 1000


def report(case, make, rounds):
    names, sizes, d, repeats, n_test, many_views = case
    estimators, times = [make(name) for name in names], []
    for seed, n in enumerate(sizes):
        data = dataset(seed, n, d, repeats, n_test, many_views)
        times.append(np.min([stage_times(estimators, *data) for _ in range(rounds)], axis=0))
    times = np.mean(times, axis=0)
    views = ", one view a fold" if many_views else ""
    rows = "..".join(map(str, sorted({min(sizes), max(sizes)})))
    print(f"\nn = {rows}, d = {d}, {repeats} x 10 folds, {n_test} test points{views}")
    print(f"{make.__name__ + '(name), ms':<18}{'folds':>10}{'fit':>10}{'test':>10}{'all':>10}")
    for name, row in [*zip(names, times, strict=True), ("together", times.sum(axis=0))]:
        print(f"{name:<18}" + "".join(f"{value:10.3f}" for value in [*row, row.sum()]))


@global_compiler_lock
def assembly_of(kernel, signature):
    with mock.patch.object(backend, "_object_file", wraps=backend._object_file) as emit:
        compile_kernel(kernel, signature, "0")
    module, machine, _ = emit.call_args.args
    return machine.emit_assembly(module)


def report_assembly():
    """The cache holds no assembly, so each loop is compiled afresh."""
    print(f"\n{'kernel':<38}packed arithmetic instructions, by register")
    for path in HOT_LOOPS:
        module, name = path.rsplit(".", 1)
        kernel = getattr(import_module(f"metadask.classifiers.{module}"), name)
        code = assembly_of(kernel, SIGNATURES.get(path) or kernel.signatures[0])
        found = re.findall(
            r"\bv?(?:\w*(?:add|sub|mul|min|max|cmp)\w*pd|pm(?:in|ax)sq)\s.*%([xyz]mm)", code
        )
        counts = {register: found.count(register) for register in sorted(set(found))}
        print(f"{path:<38}{counts or 'none found (only x86 is recognised)'}")


_VECTOR, _MATRIX = numba.float64[::1], numba.float64[:, ::1]
# Kernels that only other kernels call have no signature of their own after a cached load.
SIGNATURES = {
    "neighbours.kernel_sums.class_sums": (_MATRIX, numba.int64[::1], numba.float64, _VECTOR),
    "gaussian.qda._add_squares": (_MATRIX, numba.float64, _VECTOR),
    "svm.smo.to_kernel": (_MATRIX, numba.float64),
    "svm.smo.optimise": (_MATRIX, *[_VECTOR] * 3, numba.float64, numba.float64, numba.int64),
}


@click.command()
@click.option("--large", is_flag=True, help="Also time 2,000 and 20,000 rows, and 10,000 features.")
@click.option("--assembly", is_flag=True, help="Also count the vector instructions of hot loops.")
def main(large, assembly):
    with threadpool_limits(1):
        for d in (15, 100):  # compile or load everything before the clock starts
            warm = [classifiers.get("knn", k=3), *map(classifiers.get, TEN)]
            for n_test in (100, 2000):  # few points are not screened
                stage_times(warm, *dataset(0, 50, d, 1, n_test, False))
        for case in SMALL:
            report(case, classifiers.get, rounds=9)
        report(SMALL[2], classifiers.thesis, rounds=9)
        for case in LARGE if large else []:
            report(case, classifiers.get, rounds=1)
    if assembly:
        report_assembly()


if __name__ == "__main__":
    main()

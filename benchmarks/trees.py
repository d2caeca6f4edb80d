"""CPU time of logistic regression, naive Bayes, the trees, the forests, boosting and Ripper.

Run ``python -m benchmarks.trees [--large]``.
"""

import time

import click
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from benchmarks.kernels import report
from metadask import classifiers

NAMES = [
    "logistic",
    "naive_bayes",
    "tree",
    "pruned_tree",
    "random_forest",
    "extra_trees",
    "boosting",
    "ripper",
]

# Classifiers, sizes, features, repeats of ten folds, test points, one view a fold.
SMALL = [(NAMES, [50] * 5, 15, 5, 2000, True), (NAMES, [200], 60, 5, 2000, True)]
LARGE = [(NAMES, [100], 10_000, 1, 1000, False), (NAMES, [20_000], 30, 0, 2000, False)]


def report_meta_table():
    X, y = make_classification(55_000, 40, n_informative=12, flip_y=0.15, random_state=0)
    start = time.thread_time()
    ripper = classifiers.get("ripper").fit(X[:50_000], y[:50_000])
    seconds, accuracy = time.thread_time() - start, ripper.score(X[50_000:], y[50_000:])
    print(f"\nripper on 50,000 x 40: {seconds:.1f} s, test accuracy {accuracy:.3f}")


@click.command()
@click.option("--large", is_flag=True, help="Also time 10,000 features, 20,000 and 50,000 rows.")
def main(large):
    with threadpool_limits(1):
        for case in SMALL:
            report(case, classifiers.get, rounds=5)
        if large:
            for case in LARGE:
                report(case, classifiers.get, rounds=1)
            report_meta_table()


if __name__ == "__main__":
    main()

"""The built-in Ripper beside wittgenstein's, on two classes.

Run it with ``python -m benchmarks.points_ripper --tables corpus/manifest.csv``, after
``pip install wittgenstein``.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import wittgenstein
from sklearn.model_selection import train_test_split

import metadask as md
from metadask.tables import Preprocessor, load_tables


def measured(estimator, X, y, points, truth, **options) -> tuple[float, float]:
    began = time.process_time()
    estimator.fit(X, y, **options)
    return np.mean(np.asarray(estimator.predict(points)) == truth), time.process_time() - began


def compared(table) -> list[float]:
    rarer = (table.y == table.y.value_counts().idxmin()).to_numpy(int)
    X, points, y, truth = train_test_split(table.X, rarer, test_size=0.3, random_state=0)
    prepare = Preprocessor().fit(X)
    data = prepare.transform(X), y, prepare.transform(points), truth
    ours = measured(md.classifiers.get("ripper"), *data)
    return [*ours, *measured(wittgenstein.RIPPER(random_state=0), *data, pos_class=1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", default="bundled")
    bounds = {"min_rows": 300, "max_rows": 700, "max_features": 30}
    tables = load_tables(parser.parse_args().tables, two_classes=True, **bounds)
    warnings.simplefilter("ignore")
    md.classifiers.get("ripper").fit(np.eye(4), [0, 1, 0, 1]).predict(np.eye(4))  # loads kernels
    columns = pd.MultiIndex.from_product([["ours", "wittgenstein"], ["accuracy", "CPU seconds"]])
    found = pd.DataFrame([compared(table) for table in tables], columns=columns)
    print(f"Means over {len(found)} tables\n{found.mean().unstack().round(4)}")


if __name__ == "__main__":
    main()

"""`boosting` beside scikit-learn's and LightGBM's, on small draws from real tables.

Run it with ``python -m benchmarks.boosting --tables corpus/manifest.csv``.
"""

import time
import warnings

import click
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from metadask import classifiers
from metadask.common.seeds import rng_for
from metadask.crossval import TrainingSet
from metadask.stats.intervals import family_bootstrap, interval
from metadask.tables import Rows, load_tables

SIZES = (50, 200, 1000)
MOST_TEST_ROWS = 1000


def contenders(n_rows):
    """The rivals' leaves of 20 rows suit no small table, so LightGBM also runs with ours."""
    quiet, leaf = {"n_jobs": 1, "verbose": -1}, min(max(n_rows // 20, 1), 20)
    return {
        "boosting": classifiers.get("boosting"),
        "scikit-learn": HistGradientBoostingClassifier(random_state=0),
        "LightGBM": LGBMClassifier(**quiet),
        "LightGBM, our leaves": LGBMClassifier(min_child_samples=leaf, **quiet),
    }


def draws(tables, n_rounds):
    """One table of each family a round. The sizes take turns, and leave a third for testing."""
    families = sorted({table.family for table in tables})
    for number in range(n_rounds):
        for place, family in enumerate(families):
            rng, size = rng_for(family, number), SIZES[(place + number) % len(SIZES)]
            members = [table for table in tables if table.family == family]
            table = members[rng.integers(len(members))]
            rows, order = Rows.of(table.X, table.y), rng.permutation(len(table.y))
            train, test = np.split(order, [min(size, len(order) * 2 // 3)])
            yield family, rows.take(train), rows.take(test[:MOST_TEST_ROWS])


def outcomes(family, train, test):
    training = TrainingSet(train, preprocess=True)
    X, points, truth = training.X, training.plan.apply(test.coded), training.codes_of(test)
    for name, estimator in contenders(len(X)).items() if len(training.classes) > 1 else ():
        began = time.process_time()
        shares = estimator.fit(X, training.y).predict_proba(points)
        seconds = time.process_time() - began
        hits = truth[:, None] == np.arange(shares.shape[1])
        yield {
            "family": family,
            "rows": len(X),
            "name": name,
            "error %": 100 * np.mean(shares.argmax(axis=1) != truth),
            "Brier": np.mean(((shares - hits) ** 2).sum(axis=1) + ~hits.any(axis=1)),
            "ms": seconds * 1e3,
        }


def report(title, found):
    by_family = found.groupby(["name", "family"], sort=False)[["error %", "Brier", "ms"]].mean()
    table, errors = by_family.groupby("name", sort=False).mean(), by_family["error %"].unstack(0)
    excess = errors[table.index].sub(errors["boosting"], axis=0).to_numpy()
    low, high = interval(family_bootstrap(excess, np.arange(len(excess)), 0))
    table["error above boosting's, 95% from"], table["to"] = low, high
    print(f"\n{title}: {len(errors)} families\n{table.round(3).to_string()}", flush=True)


@click.command()
@click.option("--tables", required=True, help="A folder or a manifest.")
@click.option("--rounds", default=1, help="Draws from each family. Three give it every size.")
def main(tables, rounds):
    classifiers.get("boosting").fit([[0.0], [1.0]], [0, 1]).predict([[0.0]])
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        loaded = load_tables(tables, min_rows=75, max_features=200, max_classes=10)
        found = pd.DataFrame(row for draw in draws(loaded, rounds) for row in outcomes(*draw))
    report("All sizes", found)
    for rows, part in found.groupby(pd.cut(found["rows"], [0, *SIZES]), observed=True):
        report(f"{rows.left + 1} to {rows.right} training rows", part)


if __name__ == "__main__":
    main()

"""What the first ``metadask select`` costs, what later ones do, and how a fit grows with the rows.

Run it with ``python -m benchmarks.start_up``. Times are processor seconds.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import click
import pandas as pd
from sklearn.datasets import make_classification

import metadask as md


def table(n_rows):
    return make_classification(n_rows, 13, n_informative=6, random_state=0)


def command_seconds(*arguments, **variables):
    def so_far():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, command = so_far(), [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)
    return so_far() - start


def report_select(rounds):
    with tempfile.TemporaryDirectory() as folder:
        X, y = table(270)
        path = Path(folder, "table.csv")
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(path, index=False)
        caches = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], folder)
        units, selects = [], []
        for _ in range(1 + rounds):
            units.append(command_seconds("-c", "import pandas, sklearn.ensemble"))
            selects.append(command_seconds("-m", "metadask", "select", str(path), **caches))
    unit = statistics.median(units)
    print(f"{'import pandas, sklearn.ensemble':34}{unit:7.2f} s, the unit")
    for name, seconds in {"first": selects[0], "later": statistics.median(selects[1:])}.items():
        print(f"{f'The {name} select, 270 rows':34}{seconds:7.2f} s, {seconds / unit:.1f} units")


def fit_seconds(n_rows):
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=md.MetadaskWarning):
        md.MetaSelector(random_state=0).fit(*table(n_rows))
    return time.process_time() - start


def report_rows(rounds):
    fit_seconds(100)
    times = [(fit_seconds(100), fit_seconds(1000)) for _ in range(rounds)]
    small, large = map(statistics.median, zip(*times, strict=True))
    print(f"{'MetaSelector, 100 rows':34}{small:7.2f} s")
    print(f"{'MetaSelector, 1,000 rows':34}{large:7.2f} s, {large / small:.1f} times as much")


@click.command()
@click.option("--rounds", default=3, show_default=True, help="Repeats of all but the first select.")
def main(rounds):
    report_select(rounds)
    report_rows(rounds)


if __name__ == "__main__":
    main()

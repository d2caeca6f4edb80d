"""CPU time of reading stores with the checks for damage, beside plain zarr, which has none.

Run ``python -m benchmarks.store_reads [--datasets N] [--repeats N] [--keep FOLDER]``. The stores
hold made-up values, with the gaps and the padding that make a reader look at the records.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dask
import numpy as np
import xarray as xr

import metadask as md
from metadask.engine import BaseStudy, Job
from metadask.store import Cell, Layout, Status, Unit, Variable, read_status

CLASSIFIERS, MEASURES = "abcd", [f"m{number}" for number in range(8)]
MOST_POINTS = 2_000


class MadeUp(BaseStudy, Job):
    """With `points`, tables of uneven length. Otherwise one cell in a hundred fails in part."""

    def __init__(self, n_datasets: int, points: bool) -> None:
        self.n_datasets, self.points = n_datasets, points

    def _job(self) -> Job:
        return self

    def layout(self) -> Layout:
        units = [Unit("classifier", name) for name in CLASSIFIERS]
        names: dict[str | None, str] = {"classifier": "status"}
        if self.points:
            variables = [
                Variable("correct", "classifier", ("point",), "int8", -1),
                Variable("with_label", "classifier", ("point", "column"), "float32"),
            ]
        else:
            units += [Unit("feature", name) for name in MEASURES]
            names["feature"] = "feature_status"
            variables = [
                Variable("cv_error", "classifier", ("repeat",)),
                Variable("true_error", "classifier"),
                Variable("meta_feature", "feature"),
            ]
        dims: Any = {"point": MOST_POINTS, "column": list(map(str, range(30)))}
        draws = {"": self.n_datasets}
        return Layout("made up", {}, {"": 0}, draws, [50], units, variables, names, 5, dims)

    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.full(len(draws), "made up"), draws.astype(str)

    def compute(self, address: Any, units: Any, repeats: range) -> list[Cell]:
        rng = np.random.default_rng(address.draw)
        if self.points:
            X = rng.random((int(100 * (MOST_POINTS / 100) ** rng.random()), 30))
            return [Cell(Status.OK, {"correct": X[:, 0] > 0.2, "with_label": X})] * len(units)
        return [_cell(row) for row in rng.random((len(units), 7))]


def _cell(row: np.ndarray) -> Cell:
    if row[0] < 0.01:
        return Cell(Status.FAILED, {"cv_error": row[2:]}, "made up")
    return Cell(Status.OK, {"cv_error": row[2:], "true_error": row[1], "meta_feature": row[1]})


def seconds(work: Callable[[], Any], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def load(opener: Callable[[Path], xr.Dataset], store: Path, variable: str | None) -> None:
    results = opener(store).reset_coords(drop=True)
    (results[variable] if variable else results).load()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the stores")
    options = parser.parse_args()
    studies = {
        "selection": (MadeUp(options.datasets, False), "true_error"),
        "points": (MadeUp(60, True), "correct"),
    }
    plain = partial(xr.open_zarr, chunks=None)
    print(f"{'CPU seconds':28}{'open_results':>14}{'open_zarr':>11}")
    with tempfile.TemporaryDirectory() as folder, dask.config.set(scheduler="sync"):
        for name, (study, one) in studies.items():
            store = Path(options.keep or folder, name)
            dask.compute(*study.to_delayed(store))
            for variable in (None, one):
                ours, theirs = (
                    seconds(partial(load, opener, store, variable), options.repeats)
                    for opener in (md.open_results, plain)
                )
                print(f"{name + ', ' + (variable or 'all'):28}{ours:14.3f}{theirs:11.3f}")
            status = seconds(partial(read_status, store), options.repeats)
            print(f"{name + ', status':28}{status:14.3f}")


if __name__ == "__main__":
    main()

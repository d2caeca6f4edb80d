"""A study whose every value is a formula of its labels, with units that misbehave on request."""

import os
import time
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

import dask
import numpy as np

from metadask.engine import BaseStudy, Cell, Job, plan
from metadask.store import Layout, Status, Unit, Variable, open_results


def value(series, draw, n_train, name, repeat):
    return zlib.crc32(f"{series} {draw} {n_train} {name} {repeat}".encode()) / 2**32


def rows_of(series):
    return 3 + 100 * len(series)


@dataclass(frozen=True)
class Toy(BaseStudy, Job):
    """`own` maps names to the user's code: f(address, repeats), whose result is added on."""

    draws: dict = field(default_factory=lambda: {"": 6})
    sizes: tuple = (10,)
    models: tuple = ("a", "b")
    own: dict = field(default_factory=dict)
    features: tuple = ()
    repeats: int = 2
    seed: int = 0
    parameter: int = 1
    table: bytes = b"rows"
    pause: float = 0.0
    one_lane: bool = False
    log: str | None = None
    read_asset: object = None

    def _job(self):
        return self

    def layout(self):
        identity = {"class": "Model", "parameter": self.parameter}
        return Layout(
            kind="toy",
            definition={"seed": self.seed},
            series={name: {"content": self._hash()} for name in self.draws},
            draws=self.draws,
            sizes=self.sizes,
            units=[
                *(Unit("model", name, "", identity) for name in self.models),
                *(Unit("model", name, "own" if self.one_lane else name) for name in self.own),
                *(Unit("feature", name) for name in self.features),
                Unit(None, "dataset"),
            ],
            variables=[
                Variable("error", "model", ("repeat",)),
                Variable("truth", "model"),
                Variable("score", "model", ("repeat", "row"), "float32"),
                Variable("pair", "model", ("side",)),
                Variable("measure", "feature"),
                Variable("table_bytes", None, dtype="int32", fill=-1),
            ],
            status_names={"model": "status", "feature": "feature_status", None: "dataset_status"},
            repeats=self.repeats,
            dims={"row": max(map(rows_of, self.draws)), "side": ["left", "right"]},
        )

    def origins(self, series, draws):
        return np.full(len(draws), series or "made"), np.char.add(series, draws.astype(str))

    def assets(self):
        return {self._hash(): lambda: self.table}

    def for_workers(self, read_asset):
        return replace(self, read_asset=read_asset)

    def compute(self, address, units, repeats):
        time.sleep(self.pause) if self.pause else None
        if self.log:
            with open(self.log, "a") as log:
                log.writelines(f"{unit.name} {tuple(address)} {repeats}\n" for unit in units)
        if address.series == "tiny" and address.n_train > 10:
            return [Cell(Status.LEFT_OUT, {}, "too few rows")] * len(units)
        return [self._cell(address, unit, repeats) for unit in units]

    def computed(self):
        """The cells computed since the last call."""
        log = Path(self.log)
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines

    def _hash(self):
        return f"{zlib.crc32(self.table):x}"

    def _cell(self, address, unit, repeats):
        if unit.axis is None:
            table = self.read_asset(self._hash()) if self.read_asset else self.table
            return Cell(Status.OK, {"table_bytes": len(table)})
        if unit.axis == "feature":
            return Cell(Status.OK, {"measure": value(*address, unit.name, 0)})
        try:
            extra = self.own[unit.name](address, repeats) if unit.name in self.own else None
        except Exception as error:
            return Cell(Status.FAILED, {"truth": -1.0}, error)
        errors = np.array([value(*address, unit.name, r) for r in repeats]) + (extra or 0)
        values = {"error": errors, "score": np.outer(errors, np.ones(rows_of(address.series)))}
        if repeats.start == 0:
            values |= {"truth": value(*address, unit.name, "truth"), "pair": [address.draw, 1.0]}
        return Cell(Status.OK, values)


def assert_right(results, study):
    """Every cell that the study asks for holds what the formula says."""
    results = results.compute()
    order = sorted((draw, series) for series, n in study.draws.items() for draw in range(n))
    assert results.dataset.values.tolist() == list(range(len(order)))
    assert results.n_train.values.tolist() == sorted(study.sizes)
    assert results.draw.values.tolist() == [draw for draw, _ in order]
    assert results.source.values.tolist() == [series or "made" for _, series in order]
    assert results.family.values.tolist() == [f"{series}{draw}" for draw, series in order]

    def expected(names, repeats):
        cells = [
            [[[value(s, d, n, name, r) for r in repeats] for name in names] for d, s in order]
            for n in sorted(study.sizes)
        ]
        return np.array(cells).reshape(len(study.sizes), len(order), len(names), len(repeats))

    models = [*study.models, *study.own]
    results = results.sel(model=models, feature=list(study.features))
    errors = expected(models, range(study.repeats))
    lengths = np.array([rows_of(series) for _, series in order])
    inside = np.arange(results.sizes["row"]) < lengths[:, None, None, None]
    np.testing.assert_array_equal(results.error, errors)
    np.testing.assert_array_equal(results.truth, expected(models, ["truth"])[..., 0])
    np.testing.assert_array_equal(results.measure, expected(study.features, [0])[..., 0])
    scores = np.where(inside, errors[..., None], np.nan).astype("float32")
    np.testing.assert_array_equal(results.score, scores)
    assert (results.pair.sel(side="left") == results.draw).all()
    assert (results.table_bytes == len(study.table)).all()
    for name in ("status", "feature_status", "dataset_status"):
        assert (results[name] == Status.OK).all()


def segfault():
    os.kill(os.getpid(), 11)


def fill(study, store, **options):
    """Compute what is missing in this process, in few tasks since each has to save."""
    with patch.multiple(plan, _LEAST_DELAYED_TASKS=2, _LEAST_DELAYED_USER_TASKS=2):
        tasks = study.to_delayed(store, **options)
    dask.compute(*tasks, scheduler="sync")
    return open_results(store, storage_options=options.get("storage_options"))

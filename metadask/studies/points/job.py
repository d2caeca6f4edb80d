"""The cells of a point study: for one table, each classifier on every point, out of fold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from metadask.common.identity import identify
from metadask.crossval import is_built_in
from metadask.engine import Address, AssetReader, Cell, Job
from metadask.store import Layout, Status, Unit, Variable
from metadask.studies.points.cells import ClassifierResults, fill_fold
from metadask.studies.points.features import WITH_LABEL, WITHOUT_LABEL
from metadask.studies.points.folded_tables import Folded, FoldedTables
from metadask.universes.base import Identity, LeftOut

_POINT = ("point",)
_VARIABLES = [
    Variable("n_points", None, (), "int32", -1, "how many of `point` the table fills"),
    Variable("row", None, _POINT, "int32", -1, "the point's position in its table"),
    Variable("fold", None, _POINT, "int16", -1, "the fold that holds the point out"),
    Variable("label", None, _POINT, "int16", -1, "the rank of the point's class"),
    Variable("accuracy", "classifier", description="the share of points that are correct"),
    Variable("predicted", "classifier", _POINT, "int16", -1, "the rank of the predicted class"),
    Variable("correct", "classifier", _POINT, "int8", -1, "1 if the prediction is right, else 0"),
    Variable(
        "with_label",
        "classifier",
        (*_POINT, "labelled_feature"),
        "float32",
        description="meta-features that use the point's label and not the classifier's answer",
    ),
    Variable(
        "without_label",
        "classifier",
        (*_POINT, "unlabelled_feature"),
        "float32",
        description="meta-features that use the classifier's answer and not the point's label",
    ),
]


@dataclass(frozen=True, eq=False)
class PointJob(Job):
    tables: FoldedTables
    estimators: Mapping[str, Any]
    draws: int
    preprocess: bool
    seed: int

    def layout(self) -> Layout:
        series, tables = self.tables.series(), self.tables
        classifiers = [
            Unit("classifier", name, "" if is_built_in(each) else "user", identify(each))
            for name, each in self.estimators.items()
        ]
        return Layout(
            kind="points",
            definition={
                "folds": tables.folds,
                "max_points": tables.max_points,
                "preprocess": "auto" if self.preprocess else None,
                "seed": self.seed,
            },
            series=series,
            draws=dict.fromkeys(series, self.draws),
            sizes=[tables.max_points],
            units=[Unit(None, "dataset"), *classifiers],
            variables=_VARIABLES,
            status_names={"classifier": "status", None: "dataset_status"},
            dims={
                "point": tables.most_points,
                "labelled_feature": list(WITH_LABEL),
                "unlabelled_feature": list(WITHOUT_LABEL),
            },
        )

    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.tables.origins(series, draws)

    def assets(self) -> Mapping[str, Callable[[], bytes]]:
        return self.tables.assets()

    def for_workers(self, read_asset: AssetReader) -> Self:
        return replace(self, tables=self.tables.for_workers(read_asset))

    def compute(self, address: Address, units: Sequence[Unit], repeats: range) -> list[Cell]:
        try:
            table = self.tables.folded(Identity(self.seed, address.series, int(address.draw)))
        except LeftOut as reason:
            return [Cell(Status.LEFT_OUT, {}, str(reason))] * len(units)
        entries = {
            u.name: ClassifierResults(self.estimators[u.name], self.preprocess)
            for u in units
            if u.axis
        }
        for fold in range(table.folds.max() + 1) if entries else ():
            fill_fold(table, fold, list(entries.values()))
        return [entries[u.name].cell(table) if u.axis else _table_cell(table) for u in units]


def _table_cell(table: Folded) -> Cell:
    values = {"row": table.positions, "fold": table.folds, "label": table.rows.codes}
    return Cell(Status.OK, {"n_points": len(table.rows), **values})

"""A selection study as the engine sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from metadask.common.identity import identify
from metadask.crossval import is_built_in
from metadask.engine import Address, AssetReader, Cell, Job
from metadask.measures import Sample
from metadask.store import Layout, Status, Unit, Variable
from metadask.studies import measures as features
from metadask.studies.selection.cells import DatasetCells
from metadask.studies.selection.design import Design
from metadask.universes.base import LeftOut

CLASSIFIER = "classifier"

_STATUS_NAMES = {CLASSIFIER: "status", features.AXIS: "feature_status", None: "dataset_status"}


def _codes(name: str, axis: str | None, about: str, *dims: str, dtype: str = "int32") -> Variable:
    return Variable(name, axis, dims, dtype, fill=-1, description=about)


def _values(name: str, axis: str | None, about: str, *dims: str) -> Variable:
    return Variable(name, axis, dims, description=about)


_ALWAYS = [
    _values("cv_error", CLASSIFIER, "mistakes pooled over the folds of a repeat", "repeat"),
    _values("true_error", CLASSIFIER, "error after training on all the training rows"),
    _codes("truth_kind", CLASSIFIER, "1: measured on test rows, 2: closed form", dtype="int8"),
    _values("meta_feature", features.AXIS, "measures of the training rows"),
    _codes("n_rows", None, "training rows"),
    _codes("n_test_rows", None, "test rows"),
    _codes("n_folds", None, "folds used"),
    _values("majority_cv_error", None, "cv_error of the majority-class rule", "repeat"),
    _values("majority_true_error", None, "true_error of the majority-class rule"),
]
_WITH_SCORERS = [
    _values("cv_score", CLASSIFIER, "score of a repeat's pooled predictions", "repeat", "scorer"),
    _values("true_score", CLASSIFIER, "score on the test rows", "scorer"),
    _values("majority_cv_score", None, "cv_score of the majority-class rule", "repeat", "scorer"),
    _values("majority_true_score", None, "true_score of the majority-class rule", "scorer"),
]
_WITH_PREDICTIONS = [
    _codes("train_label", None, "position among the sorted training classes", "row", dtype="int16"),
    _codes("cv_label", CLASSIFIER, "out-of-fold prediction", "repeat", "row", dtype="int16"),
    _codes("gives_probabilities", CLASSIFIER, "1: probabilities, 0: decisions", dtype="int8"),
    Variable(
        "cv_class_score",
        CLASSIFIER,
        ("repeat", "row", "class"),
        "float32",
        description="out-of-fold probabilities or decision values",
    ),
]


@dataclass(frozen=True, eq=False)
class SelectionJob(Job):
    design: Design
    estimators: Mapping[str, Any]
    features: Mapping[str, features.Feature]
    draws: Mapping[str, int]
    sizes: Sequence[int]
    repeats: int
    n_kept_classes: int

    def layout(self) -> Layout:
        variables = list(_ALWAYS)
        dims: dict[str, Sequence[str] | int] = {}
        if self.design.scorers:
            variables += _WITH_SCORERS
            dims["scorer"] = list(self.design.scorers)
        if self.design.keep_predictions:
            variables += _WITH_PREDICTIONS
            dims |= {"row": max(self.sizes), "class": self.n_kept_classes}
        series = self.design.universe.series()
        return Layout(
            kind="selection",
            definition=self.design.definition(),
            series={name: series[name] for name in self.draws},
            draws=self.draws,
            sizes=self.sizes,
            units=self._units(),
            variables=variables,
            status_names=_STATUS_NAMES,
            repeats=self.repeats,
            dims=dims,
            shares_user_code=self.design.runs_user_code,
        )

    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.design.universe.origins(series, draws)

    def assets(self) -> Mapping[str, Callable[[], bytes]]:
        return self.design.universe.assets()

    def for_workers(self, read_asset: AssetReader) -> Self:
        universe = self.design.universe.for_workers(read_asset)
        return replace(self, design=replace(self.design, universe=universe))

    def compute(self, address: Address, units: Sequence[Unit], repeats: range) -> list[Cell]:
        try:
            bench = DatasetCells(self.design, address, repeats, self.n_kept_classes)
        except LeftOut as reason:
            return [Cell(Status.LEFT_OUT, {}, str(reason))] * len(units)
        cells = {
            axis: iter(self._cells(bench, axis, [unit.name for unit in units if unit.axis == axis]))
            for axis in {unit.axis for unit in units}
        }
        return [next(cells[unit.axis]) for unit in units]

    def _cells(self, bench: DatasetCells, axis: str | None, names: list[str]) -> list[Cell]:
        if axis is None:
            return [bench.dataset_cell()]
        if axis == CLASSIFIER:
            return bench.classifier_cells([self.estimators[name] for name in names])
        train = bench.drawn.train
        X = train.coded if self.design.universe.holds_real_rows else train.raw
        sample = Sample(X, train.codes, self.design.seed_of(bench.address, "measures"))
        wanted = {name: self.features[name] for name in names}
        return features.feature_cells(wanted, bench.trial, sample)

    def _units(self) -> list[Unit]:
        classifiers = [
            Unit(CLASSIFIER, name, "" if is_built_in(estimator) else name, identify(estimator))
            for name, estimator in self.estimators.items()
        ]
        measures = [features.feature_unit(*item) for item in self.features.items()]
        return [Unit(None, "dataset"), *classifiers, *measures]

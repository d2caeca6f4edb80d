"""The cells of a point study: for one table, each classifier on every point, out of fold."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from metadask.common.identity import identify
from metadask.engine import Address, AssetReader, Cell, Job
from metadask.points.answers import Answers, answers_of, out_of_fold
from metadask.points.features import WITH_LABEL, WITHOUT_LABEL, TrainingSet, kin_of
from metadask.points.folded import Folded, WholeTables
from metadask.points.record import Record
from metadask.store import Layout, Status, Unit, Variable
from metadask.tables import Rows
from metadask.universes.base import Identity, LeftOut
from metadask.validation import Trial, is_built_in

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
    tables: WholeTables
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
            u.name: _Entry(self.estimators[u.name], self.preprocess) for u in units if u.axis
        }
        for fold in range(table.folds.max() + 1) if entries else ():
            _fill_fold(table, fold, list(entries.values()))
        return [entries[u.name].cell(table) if u.axis else _table_cell(table) for u in units]


def _table_cell(table: Folded) -> Cell:
    values = {"row": table.positions, "fold": table.folds, "label": table.rows.codes}
    return Cell(Status.OK, {"n_points": len(table.rows), **values})


class _Entry:
    """One classifier's results on a table, gathered fold by fold."""

    def __init__(self, estimator: Any, preprocess: bool) -> None:
        self.estimator, self.preprocess, self.hidden = estimator, preprocess, kin_of(estimator)
        self.parts: dict[str, list[np.ndarray]] = defaultdict(list)
        self.error: Exception | None = None
        self.caveat: str | None = None

    def answers(self, train: Rows, points: Rows, classes: np.ndarray) -> Answers:
        """As codes of `classes`, of which `train` may lack some."""
        trial = Trial(train, preprocess=self.preprocess)
        if not trial.is_compiled(self.estimator):
            X = trial.plan.apply(points.coded) if self.preprocess else points.raw
            fitted = trial.fit(self.estimator).model.estimator
            if fitted is None:
                only = np.searchsorted(classes, trial.classes).repeat(len(points))
                return Answers.bare(only, len(classes))
            return answers_of(fitted, X, classes)
        found = trial.fit(self.estimator).predict(points, with_scores=True)
        self.caveat = self.caveat or found.caveat
        known = np.searchsorted(classes, trial.classes)
        return Answers.compiled(self.estimator, found).among(known, len(classes))

    def start(self, trial: Trial, training: TrainingSet, points: Rows) -> tuple[Record, Answers]:
        train, classes = trial.train, trial.classes
        answers = self.answers(train, points, classes)
        inner, errors = out_of_fold(
            training.jury.exam,
            lambda kept, held: self.answers(train.take(kept), train.take(held), classes),
        )
        if errors:
            self.caveat = f"the panel stood in for it in an inner fold, after: {errors[0]}"
        return Record(training.jury, inner), answers

    def cell(self, table: Folded) -> Cell:
        if self.error is not None:
            return Cell(Status.FAILED, {}, self.error)
        back = np.argsort(np.argsort(table.folds, kind="stable"))
        values = {name: np.concatenate(parts)[back] for name, parts in self.parts.items()}
        values["correct"] = values["predicted"] == table.rows.codes
        values["accuracy"] = values["correct"].mean()
        return Cell(Status.FALLBACK if self.caveat else Status.OK, values, self.caveat)


def _fill_fold(table: Folded, fold: int, entries: Sequence[_Entry]) -> None:
    train, points, groups = table.split(fold)
    trial = Trial(train, preprocess=True)
    training = TrainingSet(train.coded, trial.y, table.seed + fold, groups)
    started = {}
    for entry in entries:
        try:
            if entry.error is None:
                started[entry] = entry.start(trial, training, points)
        except Exception as error:
            entry.error = error
    labels, ranks = trial.codes_of(points), np.unique(train.codes)
    for tile in training.jury.tiles(len(points)) if started else ():
        sight = training.sight(points.coded.take(np.arange(len(points))[tile]))
        for entry, (record, answers) in started.items():
            entry.parts["predicted"].append(ranks[answers.labels[tile]])
            entry.parts["with_label"].append(sight.with_label(record, labels[tile], entry.hidden))
            entry.parts["without_label"].append(sight.without_label(record, answers.take(tile)))

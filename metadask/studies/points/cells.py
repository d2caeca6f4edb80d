"""One table's cells: each classifier on every point, out of fold."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from metadask.crossval import TrainingSet
from metadask.crossval.adaptor import Answers
from metadask.crossval.estimators import unwrapped
from metadask.engine import Cell
from metadask.ensemble.panel.reliability import Reliability
from metadask.store import Status
from metadask.studies.points.features import FoldFeatures, kin_of
from metadask.studies.points.folded_tables import Folded
from metadask.tables import Rows


class ClassifierResults:
    """One classifier's results on a table, gathered fold by fold."""

    def __init__(self, estimator: Any, preprocess: bool) -> None:
        self.estimator, self.preprocess = estimator, preprocess
        self.hidden = kin_of(unwrapped(estimator))
        self.parts: dict[str, list[np.ndarray]] = defaultdict(list)
        self.error: Exception | None = None
        self.caveat: str | None = None

    def start(
        self, training_set: TrainingSet, training: FoldFeatures, points: Rows
    ) -> tuple[Reliability, Answers]:
        def answer(train: Rows, asked: Rows) -> Answers:
            fold = TrainingSet(train, preprocess=self.preprocess)
            return fold.answers(self.estimator, asked, training_set.classes)

        rows = training_set.train
        answers = answer(rows, points)
        inner, errors = training.ensemble.validation.cross_validate(
            lambda kept, held: answer(rows.take(kept), rows.take(held))
        )
        self.caveat = self.caveat or answers.caveat or inner.caveat
        if errors:
            self.caveat = f"the panel stood in for it in an inner fold, after: {errors[0]}"
        return Reliability(training.ensemble, inner), answers

    def cell(self, table: Folded) -> Cell:
        if self.error is not None:
            return Cell(Status.FAILED, {}, self.error)
        back = np.argsort(np.argsort(table.folds, kind="stable"))
        values = {name: np.concatenate(parts)[back] for name, parts in self.parts.items()}
        values["correct"] = values["predicted"] == table.rows.codes
        values["accuracy"] = values["correct"].mean()
        return Cell(Status.FALLBACK if self.caveat else Status.OK, values, self.caveat)


def fill_fold(table: Folded, fold: int, entries: Sequence[ClassifierResults]) -> None:
    train, points, groups = table.split(fold)
    training_set = TrainingSet(train, preprocess=True)
    training = FoldFeatures(train.coded, training_set.y, table.seed + fold, groups)
    started = {}
    for entry in entries:
        try:
            if entry.error is None:
                started[entry] = entry.start(training_set, training, points)
        except Exception as error:
            entry.error = error
    labels, ranks = training_set.codes_of(points), np.unique(train.codes)
    for tile in training.ensemble.tiles(len(points)) if started else ():
        point_features = training.point_features(points.coded.take(np.arange(len(points))[tile]))
        for entry, (record, answers) in started.items():
            entry.parts["predicted"].append(ranks[answers.labels[tile]])
            entry.parts["with_label"].append(
                point_features.with_label(record, labels[tile], entry.hidden)
            )
            entry.parts["without_label"].append(
                point_features.without_label(record, answers.take(tile))
            )

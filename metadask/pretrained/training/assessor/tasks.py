"""The tasks that the shipped assessor learns from, in blocks that can be computed anywhere."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from metadask import classifiers
from metadask.common.model_files import Contents
from metadask.common.seeds import rng_for, seed_for
from metadask.crossval import TrainingSet
from metadask.ensemble.calibrated import CalibratedEnsemble
from metadask.ensemble.calibration import of_class
from metadask.ensemble.reliability import Reliability
from metadask.pretrained.assessor.network import EVIDENCE_VERSION, as_matrix
from metadask.pretrained.training.assessor.base_classifiers import (
    BaseClassifier,
    random_classifiers,
    reference_classifiers,
)
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED, TaskBlock
from metadask.tables import Coded, Table
from metadask.universes import Derived, Subsample, Universe, Varied
from metadask.universes.base import Draw, Identity, LeftOut

YARDSTICK_SIZES = (50, 150)
YARDSTICK_ROUNDS = 2

_YARDSTICK_POINTS = 1_000
_POINTS = 100
_DERIVED_PER_FAMILY = 4
_VARIED_PER_BLOCK = 20
_FAMILIES_PER_VARIED_BLOCK = 24
_FEWEST_ROWS, _MOST_ROWS = 15, 2_000
_HANDICAP_EVERY = 16
_N_SCALARS = 3
_FOREST = classifiers.ExtraTrees(n_estimators=300)


class AssessorTask(NamedTuple):
    """One base classifier on one training set, and whether it was `right` on some other rows.

    `confidence` is its own, and `forest` an extra-trees forest's probability for its label.
    """

    n_train: int
    classifier: str
    cv_accuracy: float
    evidence: np.ndarray
    right: np.ndarray
    confidence: np.ndarray
    forest: np.ndarray


class AssessorBlock(TaskBlock):
    file_kind = "block of assessor lessons"
    evidence_version = EVIDENCE_VERSION

    def contents(self) -> Contents:
        lessons = list(self.lessons())
        arrays = {
            f"{number}-{name}": np.asarray(getattr(lesson, name))
            for number, lesson in enumerate(lessons)
            for name in AssessorTask._fields[_N_SCALARS:]
        }
        return {"lessons": [each[:_N_SCALARS] for each in lessons]}, arrays

    def lessons(self) -> Iterator[AssessorTask]:
        universe = self._universe()
        for place, n_train in enumerate(self._sizes()):
            identity = Identity(self.round, self.source, place)
            try:
                drawn = universe.draw(identity, n_train, _POINTS)
            except LeftOut:
                continue
            one_group = drawn.groups is not None and len(np.unique(drawn.groups)) < 2
            if len(np.unique(drawn.train.codes)) > 1 and not one_group:
                yield from _lessons(drawn, seed_for(self.kind, *identity), self.kind == REAL)

    def _universe(self) -> Universe:
        if self.kind == VARIED:
            return Varied()
        if self.kind == REAL:
            return Subsample([self.table], max_test=_YARDSTICK_POINTS)
        return Derived([self.table], min_test=30, max_test=_POINTS, stratify=self.round % 2 == 1)

    def _sizes(self) -> Sequence[int]:
        if self.kind == REAL:
            return YARDSTICK_SIZES
        # Families count alike, however many tables they have.
        count = _DERIVED_PER_FAMILY / self.n_relatives if self.table else _VARIED_PER_BLOCK
        rng = rng_for(self.kind, self.source, self.round, "sizes")
        sizes = rng.lognormal(np.log(120), 0.85, int(np.ceil(count)))
        most = min(_MOST_ROWS, 0.6 * len(self.table.y)) if self.table else _MOST_ROWS
        return np.maximum(sizes.clip(max=most), _FEWEST_ROWS).round().astype(int).tolist()


def lessons_in(contents: Contents) -> list[AssessorTask]:
    about, arrays = contents
    return [
        AssessorTask(
            *scalars, *(arrays[f"{number}-{name}"] for name in AssessorTask._fields[_N_SCALARS:])
        )
        for number, scalars in enumerate(about["lessons"])
    ]


def blocks_of(tables: Sequence[Table], rounds: int) -> list[AssessorBlock]:
    """The tables as they are, and then rounds of derived and generated tasks."""
    relatives = Counter(table.family for table in tables)
    real_rounds = range(min(rounds, YARDSTICK_ROUNDS))
    blocks = [AssessorBlock(REAL, table, number) for number in real_rounds for table in tables]
    varied = max(1, len(relatives) // _FAMILIES_PER_VARIED_BLOCK)
    for number in range(rounds):
        blocks += [
            AssessorBlock(DERIVED, table, number, relatives[table.family]) for table in tables
        ]
        blocks += [AssessorBlock(VARIED, None, number * varied + part) for part in range(varied)]
    return blocks


def _lessons(drawn: Draw, seed: int, is_yardstick: bool) -> Iterator[AssessorTask]:
    trial, rng = TrainingSet(drawn.train, preprocess=True), rng_for(seed, "pupils")
    train, test = drawn.train.coded, drawn.test.coded
    points, truth = trial.plan.apply(test), trial.codes_of(drawn.test)
    pupils = reference_classifiers() if is_yardstick else random_classifiers(rng, trial.plan.width)
    if not is_yardstick and seed % _HANDICAP_EVERY == 0:
        train, test = _handicapped(train, test, rng)
    jury = CalibratedEnsemble(train, trial.y, seed, drawn.groups)
    view = jury.view(test)
    forest = trial.fit(_FOREST).predict(drawn.test, with_scores=True) if is_yardstick else None
    for pupil in pupils:
        with warnings.catch_warnings(action="ignore"):
            answers = pupil.answers(trial.X, trial.y, len(trial.classes), points)
        record = _record(jury, pupil, trial)
        yield AssessorTask(
            len(trial.y),
            pupil.name,
            record.right.mean(),
            as_matrix(record.evidence(view, answers)).astype(np.float16),
            answers.labels == truth,
            record.confidence(answers),
            of_class(np.asarray(forest.scores), answers.labels) if forest else np.empty(0),
        )


def _record(jury: CalibratedEnsemble, pupil: BaseClassifier, trial: TrainingSet) -> Reliability:
    def answer(kept: np.ndarray, held: np.ndarray) -> Any:
        return pupil.answers(trial.X[kept], trial.y[kept], len(trial.classes), trial.X[held])

    return Reliability(jury, jury.validation.cross_validate(answer)[0])


def _handicapped(train: Coded, test: Coded, rng: np.random.Generator) -> tuple[Coded, Coded]:
    """Hide columns from the panel: a user's classifier may see what the panel cannot."""
    n_columns = len(train.levels)
    shown = rng.permutation(n_columns)[: max(1, int(n_columns * rng.uniform(0, 0.5)))]
    first, second = (
        Coded(np.ascontiguousarray(part.values[:, shown]), part.levels[shown])
        for part in (train, test)
    )
    return first, second

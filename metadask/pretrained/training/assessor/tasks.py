"""The tasks that the shipped assessor learns from, in blocks that can be computed anywhere."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from metadask import classifiers
from metadask.common.model_files import Contents
from metadask.common.seeds import rng_for
from metadask.crossval import TrainingSet
from metadask.ensemble.calibrated import CalibratedEnsemble
from metadask.ensemble.calibration import of_class
from metadask.ensemble.reliability import Reliability
from metadask.pretrained.assessor.network import EVIDENCE_VERSION, as_matrix
from metadask.pretrained.training.base_classifiers import (
    BaseClassifier,
    random_classifiers,
    reference_classifiers,
)
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED, TaskBlock, TaskSizes
from metadask.tables import Coded, Table
from metadask.universes.base import Draw

_REAL_ROUNDS = 2
_FAMILIES_PER_VARIED_BLOCK = 24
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


_ARRAYS = AssessorTask._fields[_N_SCALARS:]


class AssessorBlock(TaskBlock):
    file_kind = "block of assessor lessons"
    evidence_version = EVIDENCE_VERSION
    sizes = TaskSizes(
        real_rows=(50, 150),
        real_test_rows=1_000,
        derived_per_family=4,
        varied_per_block=20,
        median_rows=120,
        log_spread=0.85,
        fewest_rows=15,
        most_rows=2_000,
        test_rows=100,
        most_share_of_table=0.6,
    )

    @classmethod
    def plan(cls, tables: Sequence[Table], n_rounds: int) -> list[Self]:
        """The tables as they are, and then rounds of derived and generated tasks."""
        real_rounds = range(min(n_rounds, _REAL_ROUNDS))
        blocks = [cls(REAL, table, number) for number in real_rounds for table in tables]
        varied = max(1, len({table.family for table in tables}) // _FAMILIES_PER_VARIED_BLOCK)
        for number in range(n_rounds):
            blocks += cls.derived(tables, number)
            blocks += [cls(VARIED, None, number * varied + part) for part in range(varied)]
        return blocks

    def stratification(self) -> Sequence[bool]:
        return [self.kind == DERIVED and self.round % 2 == 1]

    def tasks(self) -> Iterator[AssessorTask]:
        for drawn, seed in self.draws():
            if drawn.groups is None or len(np.unique(drawn.groups)) > 1:
                yield from _tasks(drawn, seed, self.kind == REAL)

    def contents(self) -> Contents:
        tasks = list(self.tasks())
        arrays = {
            f"{number}-{name}": np.asarray(getattr(task, name))
            for number, task in enumerate(tasks)
            for name in _ARRAYS
        }
        return {"lessons": [task[:_N_SCALARS] for task in tasks]}, arrays

    @classmethod
    def joined(cls, computed: Iterable[tuple[Self, Contents]]) -> pd.DataFrame:
        """A row for each task, with its block's `origin` and the fields of `AssessorTask`."""
        rows = []
        for block, (about, arrays) in computed:
            for number, scalars in enumerate(about["lessons"]):
                task = AssessorTask(*scalars, *(arrays[f"{number}-{name}"] for name in _ARRAYS))
                rows.append(block.origin | task._asdict())
        return pd.DataFrame(rows)


def _tasks(drawn: Draw, seed: int, is_real: bool) -> Iterator[AssessorTask]:
    rows, rng = TrainingSet(drawn.train, preprocess=True), rng_for(seed, "pupils")
    train, test = drawn.train.coded, drawn.test.coded
    points, truth = rows.plan.apply(test), rows.codes_of(drawn.test)
    bases = reference_classifiers() if is_real else random_classifiers(rng, rows.plan.width)
    if not is_real and seed % _HANDICAP_EVERY == 0:
        train, test = _handicapped(train, test, rng)
    ensemble = CalibratedEnsemble(train, rows.y, seed, drawn.groups)
    view = ensemble.view(test)
    forest = rows.fit(_FOREST).predict(drawn.test, with_scores=True) if is_real else None
    for base in bases:
        with warnings.catch_warnings(action="ignore"):
            answers = base.answers(rows.X, rows.y, len(rows.classes), points)
        reliability = _reliability(ensemble, base, rows)
        yield AssessorTask(
            len(rows.y),
            base.name,
            reliability.right.mean(),
            as_matrix(reliability.evidence(view, answers)).astype(np.float16),
            answers.labels == truth,
            reliability.confidence(answers),
            of_class(np.asarray(forest.scores), answers.labels) if forest else np.empty(0),
        )


def _reliability(
    ensemble: CalibratedEnsemble, base: BaseClassifier, rows: TrainingSet
) -> Reliability:
    def answer(kept: np.ndarray, held: np.ndarray) -> Any:
        return base.answers(rows.X[kept], rows.y[kept], len(rows.classes), rows.X[held])

    return Reliability(ensemble, ensemble.validation.cross_validate(answer)[0])


def _handicapped(train: Coded, test: Coded, rng: np.random.Generator) -> tuple[Coded, Coded]:
    """Hide columns from the panel: a user's classifier may see what the panel cannot."""
    n_columns = len(train.levels)
    shown = rng.permutation(n_columns)[: max(1, int(n_columns * rng.uniform(0, 0.5)))]
    first, second = (
        Coded(np.ascontiguousarray(part.values[:, shown]), part.levels[shown])
        for part in (train, test)
    )
    return first, second

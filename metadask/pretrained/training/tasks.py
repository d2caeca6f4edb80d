"""The tasks that the shipped weights are learnt from, in blocks that can be computed anywhere.

A task keeps the raw scores of the members, so that all else can change without computing it again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metadask.common.folds import assign_folds
from metadask.common.seeds import rng_for, seed_for
from metadask.crossval import TrainingSet
from metadask.ensemble.fit_cache import FitCache
from metadask.ensemble.members.member_set import (
    GIVE_PROBABILITIES,
    FittedMembers,
    folds_for,
    out_of_fold_scores,
)
from metadask.pretrained.meta_model import EVIDENCE_VERSION
from metadask.pretrained.pooling.dataset_features import dataset_features
from metadask.pretrained.scope import MOST_CLASSES
from metadask.pretrained.training.base_classifiers import extra_candidates
from metadask.tables import Coded, Rows, Table
from metadask.universes import Derived, Subsample
from metadask.universes.base import Draw, Identity, LeftOut

REAL, DERIVED = "real", "derived"
N_ROUNDS = 3

# The training sizes of each round, which are nested. Later rounds begin again.
_REAL_ROWS = ((50, 150), (20, 50, 200), (12, 100))
# In this round, one table in so many also gives a task of each of these costly sizes.
_LARGE_ROUND, _LARGE_EVERY, _LARGE_ROWS = 2, 3, (400, 1_000, 2_000)
_REAL_TEST_ROWS, _DERIVED_TEST_ROWS = 1_000, 300
_DERIVED_MEDIAN, _DERIVED_LOG_SPREAD, _DERIVED_RANGE = 55, 0.7, (12, 300)
_HANDICAP_EVERY = 4
_BARE_SHARE = 0.1


class Task(NamedTuple):
    """The members, and then some extra candidates, on one training set.

    Attributes
    ----------
    y, test_y : class codes. A class that training lacks has a code past the scores' columns.
    folds : the fold of each training row
    scores, test_scores : ``[classifier, row, class]``, out of fold and from a fit to all rows
    are_probabilities : whether each classifier's scores are, or else are decision values
    traits : the `dataset_features`
    """

    y: np.ndarray
    folds: np.ndarray
    scores: np.ndarray
    test_y: np.ndarray
    test_scores: np.ndarray
    are_probabilities: np.ndarray
    traits: np.ndarray


@dataclass(frozen=True, eq=False)
class TaskBlock:
    """One round's tasks from a table as it is, or from a problem derived from it."""

    kind: str
    table: Table
    round: int

    @property
    def name(self) -> str:
        """Changes with anything about the table that changes the tasks."""
        table = seed_for(self.table.name, self.table.digest())
        return f"{self.kind}-{table:016x}-{self.round}-v{EVIDENCE_VERSION}"

    def draws(self) -> Iterator[tuple[Draw, int]]:
        """Each task's rows and seed."""
        identity, stratify = Identity(self.round, self.table.name, 0), self.round % 2 == 1
        if self.kind == REAL:
            options = {"max_test": _REAL_TEST_ROWS, "stratify": stratify, "nested": True}
            universe = Subsample([self.table], **options)  # type: ignore[arg-type]
        else:
            universe = Derived([self.table], min_test=30, max_test=_DERIVED_TEST_ROWS)
        for n_train in self._training_sizes():
            try:
                drawn = universe.draw(identity, n_train, 0)
            except LeftOut:
                continue
            has_groups = drawn.groups is None or len(np.unique(drawn.groups)) > 1
            if len(np.unique(drawn.train.codes)) > 1 and has_groups:
                yield drawn, seed_for(self.kind, *identity, n_train)

    def tasks(self) -> Iterator[Task]:
        for drawn, seed in self.draws():
            yield task_of(drawn, seed, self.kind == DERIVED and seed % _HANDICAP_EVERY == 0)

    def _training_sizes(self) -> Sequence[int]:
        rng = rng_for(self.kind, self.table.name, self.round, "sizes")
        if self.kind == DERIVED:
            rows = rng.lognormal(np.log(_DERIVED_MEDIAN), _DERIVED_LOG_SPREAD)
            return [round(np.clip(min(rows, 0.6 * len(self.table.y)), *_DERIVED_RANGE))]
        place = self.round % len(_REAL_ROWS)
        large = [rows for rows in _LARGE_ROWS if rng.integers(_LARGE_EVERY) == 0]
        return [*_REAL_ROWS[place], *(large if place == _LARGE_ROUND else ())]


def planned_blocks(tables: Sequence[Table], n_rounds: int) -> list[TaskBlock]:
    """Each round draws from every table. Three rounds derive a problem from every family."""
    usable = [table for table in tables if table.y.nunique() <= MOST_CLASSES]
    families: dict[str, list[Table]] = {}
    for table in tables:
        families.setdefault(table.family, []).append(table)
    blocks = []
    for number in range(n_rounds):
        turn, place = divmod(number, len(_REAL_ROWS))
        blocks += [TaskBlock(REAL, table, number) for table in usable]
        for family, relatives in families.items():
            if seed_for(family, "derived") % len(_REAL_ROWS) == place:
                blocks.append(TaskBlock(DERIVED, relatives[turn % len(relatives)], number))
    return blocks


def task_of(drawn: Draw, seed: int, is_handicapped: bool = False) -> Task:
    rows, rng = TrainingSet(drawn.train, preprocess=True), rng_for(seed, "extra")
    folds = assign_folds(rows.y, folds_for(len(rows.y)), range(1), seed, drawn.groups)
    own = cache = FitCache(rows, folds)
    test = drawn.test
    if is_handicapped:
        train, test = _handicapped(drawn, rng)
        cache = FitCache(TrainingSet(train, preprocess=True), folds)
    held = list(out_of_fold_scores(cache))
    tested = list(FittedMembers(cache.training_set).scores(test.coded))
    kinds, indicators = list(GIVE_PROBABILITIES), np.eye(len(rows.classes))
    for estimator in extra_candidates(rng):
        (found,), new = own.out_of_fold([estimator]), own.predict(estimator, drawn.test)
        is_bare = rng.random() < _BARE_SHARE
        held.append(indicators[found.labels[0]] if is_bare else np.asarray(found.scores)[0])
        tested.append(indicators[new.labels] if is_bare else new.scores)
        kinds.append(is_bare or estimator.gives_probabilities)
    return Task(
        rows.y,
        folds[0],
        np.array(held, np.float32),
        rows.codes_of(drawn.test),
        np.array(tested, np.float32),
        np.array(kinds),
        dataset_features(cache.training_set),
    )


def _handicapped(drawn: Draw, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Hide columns from the members: a user's classifier may see what they cannot."""
    n_columns = len(drawn.train.coded.levels)
    shown = rng.permutation(n_columns)[: max(1, int(n_columns * rng.uniform(0, 0.5)))]

    def narrowed(rows: Rows) -> Rows:
        coded = Coded(np.ascontiguousarray(rows.coded.values[:, shown]), rows.coded.levels[shown])
        return Rows(lambda: coded.values, rows.codes, rows.classes, lambda: coded)

    return narrowed(drawn.train), narrowed(drawn.test)

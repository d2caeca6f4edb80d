"""The tasks that the shipped selector learns from, in blocks that can be computed anywhere."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from metadask.common.folds import assign_folds
from metadask.common.model_files import Contents
from metadask.common.seeds import rng_for
from metadask.crossval import METRICS, TrainingSet, error_rate
from metadask.ensemble.fit_cache import FitCache
from metadask.pretrained.selector.candidate_features import CandidateFeatures, candidate_features
from metadask.pretrained.selector.candidates import default_candidates
from metadask.pretrained.selector.dataset_features import dataset_features
from metadask.pretrained.selector.network import EVIDENCE_VERSION
from metadask.pretrained.selector.observation import (
    CandidatePredictions,
    Observation,
    observation_of,
)
from metadask.pretrained.selector.probes import with_probes
from metadask.pretrained.selector.scope import FEWEST_ROWS, MOST_CLASSES, MOST_ROWS
from metadask.pretrained.training.base_classifiers import extra_candidates
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED, TaskBlock, TaskSizes
from metadask.tables import Table
from metadask.universes.base import Draw

N_ROUNDS = 17

_FOLDS = 10
# The model is evaluated on real tasks, so they get MetaSelector's own repeats. Others save time.
_REPEATS = {REAL: 5, DERIVED: 2, VARIED: 2}
_REAL_EVERY = 8
_BALANCED_EVERY = 4


class SelectorTrainingData(NamedTuple):
    """The candidates' features and ``true_error[task, classifier]``.

    `tasks` has each one's kind, source, family, round, metric, n_train and n_classes.
    """

    tasks: pd.DataFrame
    cv_error: np.ndarray
    own: np.ndarray
    context: np.ndarray
    likeness: np.ndarray
    true_error: np.ndarray

    def take(self, chosen: Any) -> "SelectorTrainingData":
        chosen = np.asarray(chosen)
        tasks = self.tasks.iloc[chosen].reset_index(drop=True)
        return SelectorTrainingData(tasks, *(array[chosen] for array in self[1:]))


class SelectorTask(NamedTuple):
    """The panel and extra candidates on one training set, with their `true_error` by `metric`."""

    observation: Observation
    metric: str
    true_error: np.ndarray


class SelectorBlock(TaskBlock):
    file_kind = "block of selector lessons"
    evidence_version = EVIDENCE_VERSION
    sizes = TaskSizes(
        real_rows=(50, 50, 20, 100, 50, 50, 20, 200),
        real_test_rows=2_000,
        derived_per_family=8,
        varied_per_block=120,
        median_rows=48,
        log_spread=0.6,
        fewest_rows=FEWEST_ROWS,
        most_rows=MOST_ROWS,
        test_rows=600,
    )

    @classmethod
    def plan(cls, tables: Sequence[Table], n_rounds: int) -> list[Self]:
        """Each round derives tasks from every table. Some also draw from the tables as they are."""
        usable, blocks = [table for table in tables if table.y.nunique() <= MOST_CLASSES], []
        for number in range(n_rounds):
            blocks += [cls(VARIED, None, number), *cls.derived(tables, number)]
            if number % _REAL_EVERY == 0:
                blocks += [cls(REAL, table, number // _REAL_EVERY) for table in usable]
        return blocks

    def stratification(self) -> Sequence[bool]:
        return False, True

    def tasks(self) -> Iterator[SelectorTask]:
        for drawn, seed in self.draws():
            both = self.kind == REAL or seed % _BALANCED_EVERY == 0
            yield from _tasks(drawn, METRICS[: 1 + both], _REPEATS[self.kind], seed)

    def contents(self) -> Contents:
        tasks, rows = [], []
        for seen, metric, true_error in self.tasks():
            sizes = {"n_train": len(seen.y), "n_classes": seen.logits.shape[-1]}
            tasks.append({**self.origin, "metric": metric, **sizes})
            rows.append((*candidate_features(seen, metric), true_error))
        names = (*CandidateFeatures._fields, "true_error")
        arrays = {name: np.array([row[n] for row in rows], "f4") for n, name in enumerate(names)}
        return {"tasks": tasks}, arrays

    @classmethod
    def joined(cls, computed: Iterable[tuple[Self, Contents]]) -> SelectorTrainingData:
        filled = [(about["tasks"], arrays) for _, (about, arrays) in computed if about["tasks"]]
        names = SelectorTrainingData._fields[1:]
        stacks = [np.concatenate([arrays[name] for _, arrays in filled]) for name in names]
        rows = [task for tasks, _ in filled for task in tasks]
        return SelectorTrainingData(pd.DataFrame(rows), *stacks)


def _tasks(drawn: Draw, metrics: Sequence[str], repeats: int, seed: int) -> Iterator[SelectorTask]:
    rows = TrainingSet(drawn.train, preprocess=True)
    fits = FitCache(rows, assign_folds(rows.y, _FOLDS, range(repeats), seed, drawn.groups))
    points = with_probes(drawn.train, rows.y, rng_for(seed, "probes"))
    traits = dataset_features(rows)
    others = extra_candidates(rng_for(seed, "strangers"))
    for metric in metrics:
        estimators = [*default_candidates(metric).values(), *others]
        out_of_fold = fits.out_of_fold(estimators)
        if any(result.error for result in out_of_fold):
            return
        probed = [fits.predict(estimator, points) for estimator in estimators]
        answers = list(map(CandidatePredictions, estimators, out_of_fold, probed))
        labels = np.array([fits.predict(estimator, drawn.test).labels for estimator in estimators])
        true_error = error_rate(labels, rows.codes_of(drawn.test), metric)
        yield SelectorTask(observation_of(answers, points.codes, traits), metric, true_error)

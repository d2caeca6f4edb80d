"""The tasks that the shipped selector learns from, in blocks that can be computed anywhere."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from metadask.common.folds import assign_folds
from metadask.common.model_files import Contents
from metadask.common.seeds import rng_for, seed_for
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
from metadask.pretrained.training.selector.extra_candidates import strangers
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED, TaskBlock
from metadask.tables import Table
from metadask.universes import Derived, Subsample, Universe, Varied
from metadask.universes.base import Draw, Identity, LeftOut

_FOLDS = 10
# Real tasks are the yardstick, and get MetaSelector's own repeats. The others save time.
_REPEATS = {REAL: 5, DERIVED: 2, VARIED: 2}
_REAL_SIZES = (50, 50, 20, 100, 50, 50, 20, 200)
_REAL_EVERY = 8
_DERIVED_PER_FAMILY = 8
_VARIED_PER_BLOCK = 120
_BALANCED_EVERY = 4
_TEST_ROWS = 600


class SelectorTask(NamedTuple):
    """The panel and some strangers on one training set, with their `true_error` by `metric`."""

    observation: Observation
    metric: str
    true_error: np.ndarray


class SelectorBlock(TaskBlock):
    file_kind = "block of selector lessons"
    evidence_version = EVIDENCE_VERSION

    def contents(self) -> Contents:
        origin = {name: getattr(self, name) for name in ("kind", "source", "family", "round")}
        tasks, rows = [], []
        for seen, metric, true_error in self.lessons():
            sizes = {"n_train": len(seen.y), "n_classes": seen.logits.shape[-1]}
            tasks.append({**origin, "metric": metric, **sizes})
            rows.append((*candidate_features(seen, metric), true_error))
        names = (*CandidateFeatures._fields, "true_error")
        arrays = {name: np.array([row[n] for row in rows], "f4") for n, name in enumerate(names)}
        return {"tasks": tasks}, arrays

    def lessons(self) -> Iterator[SelectorTask]:
        for drawn, seed in self.draws():
            both = self.kind == REAL or seed % _BALANCED_EVERY == 0
            yield from _lessons(drawn, METRICS[: 1 + both], _REPEATS[self.kind], seed)

    def draws(self) -> Iterator[tuple[Draw, int]]:
        """Each task's rows and seed."""
        universes = self._universes()
        for place, n_train in enumerate(self._sizes()):
            identity, turn = Identity(self.round, self.source, place), place + self.round
            try:
                drawn = universes[turn % len(universes)].draw(identity, n_train, _TEST_ROWS)
            except LeftOut:
                continue
            if len(np.unique(drawn.train.codes)) > 1:
                yield drawn, seed_for(self.kind, *identity)

    def _universes(self) -> list[Universe]:
        if self.kind == VARIED:
            return [Varied()]
        if self.kind == REAL:
            return [Subsample([self.table], max_test=2_000, stratify=s) for s in (False, True)]
        limits: dict[str, Any] = {"min_test": 30, "max_test": _TEST_ROWS}
        return [Derived([self.table], stratify=s, **limits) for s in (False, True)]

    def _sizes(self) -> Sequence[int]:
        if self.kind == REAL:
            return _REAL_SIZES
        # Families count alike, however many tables they have.
        count = _DERIVED_PER_FAMILY / self.n_relatives if self.table else _VARIED_PER_BLOCK
        rng = rng_for(self.kind, self.source, self.round, "sizes")
        sizes = rng.lognormal(np.log(48), 0.6, int(np.ceil(count)))
        return sizes.clip(FEWEST_ROWS, MOST_ROWS).round().astype(int).tolist()


def blocks_of_round(tables: Sequence[Table], number: int) -> list[SelectorBlock]:
    """Each round derives tasks from every table. Some also draw from the tables as they are."""
    relatives = Counter(table.family for table in tables)
    blocks = [SelectorBlock(DERIVED, table, number, relatives[table.family]) for table in tables]
    if number % _REAL_EVERY == 0:
        usable = [table for table in tables if table.y.nunique() <= MOST_CLASSES]
        blocks += [SelectorBlock(REAL, table, number // _REAL_EVERY) for table in usable]
    return [SelectorBlock(VARIED, None, number), *blocks]


def _lessons(
    drawn: Draw, metrics: Sequence[str], repeats: int, seed: int
) -> Iterator[SelectorTask]:
    trial = TrainingSet(drawn.train, preprocess=True)
    bench = FitCache(trial, assign_folds(trial.y, _FOLDS, range(repeats), seed, drawn.groups))
    points, traits = (
        with_probes(drawn.train, trial.y, rng_for(seed, "probes")),
        dataset_features(trial),
    )
    others = strangers(rng_for(seed, "strangers"))
    for metric in metrics:
        estimators = [*default_candidates(metric).values(), *others]
        out_of_fold = bench.out_of_fold(estimators)
        if any(result.error for result in out_of_fold):
            return
        probed = [bench.predict(estimator, points) for estimator in estimators]
        answers = list(map(CandidatePredictions, estimators, out_of_fold, probed))
        labels = np.array([bench.predict(estimator, drawn.test).labels for estimator in estimators])
        true_error = error_rate(labels, trial.codes_of(drawn.test), metric)
        yield SelectorTask(observation_of(answers, points.codes, traits), metric, true_error)

"""How likely some classifiers' labels are to be right, in the opinion of the pooled members."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from metadask.common.seeds import rng_for
from metadask.common.threads import one_thread
from metadask.crossval.adaptor import Answers
from metadask.ensemble.calibration import of_class
from metadask.ensemble.members.member_set import FEW_FOLDS, FittedMembers
from metadask.pretrained.pooling.evidence import N_MEMBERS
from metadask.pretrained.pooling.network import PoolingNetwork
from metadask.pretrained.pooling.own_classifiers import cross_validated
from metadask.pretrained.pooling.pooled import pooled_probabilities
from metadask.pretrained.pooling.validated import ValidatedMembers
from metadask.tables import Coded
from metadask.tables.checked import TrainingTable, take

_MOST_ROWS, _MOST_SCORES, _MOST_CELLS = 10_000, 200_000, 20_000_000


class Judge(Protocol):
    accuracies: list[float]
    """Each classifier's, in cross-validation."""

    def chances(self, points: Coded, answers: Sequence[Answers], wild: np.ndarray, /) -> np.ndarray:
        """``[point, classifier]``. `wild` marks the cells far outside their column's range."""


class PooledJudge:
    """The classifiers join the pool, so one that sees more than the members do is believed."""

    @one_thread()
    def __init__(
        self, network: PoolingNetwork, table: TrainingTable, fitted: Mapping[str, Any], seed: int
    ) -> None:
        table = _sampled(table, seed)
        members = ValidatedMembers.of(table, seed)
        folds = members.cache.folds[0] % FEW_FOLDS
        held = [cross_validated(*pair, table, folds) for pair in fitted.items()]
        self.accuracies = [float(np.mean(each.labels == table.y)) for each in held]
        self.pool = members.pooled(network, held)[0]
        self.members = FittedMembers(members.cache.training_set)

    @one_thread()
    def chances(self, points: Coded, answers: Sequence[Answers], wild: np.ndarray) -> np.ndarray:
        """A wild cell may be a mistake. So no chance is above the members' own without it."""
        pooled = pooled_probabilities(self.pool, self.members, points, answers)
        if (rows := wild.any(axis=1)).any():
            tamed = Coded(np.where(wild[rows], np.nan, points.values[rows]), points.levels)
            without = pooled_probabilities(self.pool.among(slice(N_MEMBERS)), self.members, tamed)
            pooled[rows] = np.minimum(pooled[rows], without)
        return np.transpose([of_class(pooled, each.labels) for each in answers])


def _sampled(table: TrainingTable, seed: int) -> TrainingTable:
    """Of a large table, as many rows as the members can afford, with every class among them."""
    width = table.coded.max_width(len(table.y))
    most = min(_MOST_ROWS, _MOST_SCORES // len(table.classes), max(_MOST_CELLS // width, 600))
    if len(table.y) <= most:
        return table
    order = rng_for(seed, "judged").permutation(len(table.y))
    rows = np.union1d(order[:most], order[np.unique(table.y[order], return_index=True)[1]])
    groups = None if table.groups is None else table.groups[rows]
    return replace(
        table, X=take(table.X, rows), coded=table.coded.take(rows), y=table.y[rows], groups=groups
    )

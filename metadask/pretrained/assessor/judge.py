"""How likely some classifiers' labels are to be right, in the opinion of the pooled members."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from metadask.common.seeds import rng_for
from metadask.common.threads import one_thread
from metadask.crossval.adaptor import Answers
from metadask.ensemble.calibration import of_class
from metadask.ensemble.members.member_set import FEW_FOLDS, FittedMembers, point_tiles
from metadask.pretrained.pooling.network import PoolingNetwork
from metadask.pretrained.pooling.own_classifiers import cross_validated
from metadask.pretrained.pooling.validated import ValidatedMembers, joined
from metadask.tables import Coded
from metadask.tables.checked import TrainingTable, take

_MOST_ROWS, _MOST_SCORES, _MOST_CELLS = 10_000, 200_000, 20_000_000


class Judge(Protocol):
    accuracies: list[float]
    """Each classifier's, in cross-validation."""

    def chances(self, points: Coded, answers: Sequence[Answers]) -> np.ndarray:
        """``[point, classifier]``"""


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
    def chances(self, points: Coded, answers: Sequence[Answers]) -> np.ndarray:
        found = np.empty((len(points.values), len(answers)))
        for tile in point_tiles(len(found), len(self.pool.log_prior), self.members.plan.width):
            own = [each.take(tile) for each in answers]
            pooled = self.pool.probabilities(joined(self.members.scores(points.take(tile)), own))
            found[tile] = np.transpose([of_class(pooled, each.labels) for each in own])
        return found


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

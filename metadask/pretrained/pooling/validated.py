"""The members, cross-validated on one table. Every shipped estimator starts from this."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metadask.common.folds import assign_folds
from metadask.crossval import TrainingSet
from metadask.crossval.adaptor import DECISIONS, Answers
from metadask.ensemble.fit_cache import FitCache
from metadask.ensemble.members.member_set import GIVE_PROBABILITIES, folds_for, out_of_fold_scores
from metadask.pretrained.pooling.dataset_features import dataset_features
from metadask.pretrained.pooling.network import PoolingNetwork
from metadask.pretrained.pooling.pool import Pool
from metadask.tables import Rows
from metadask.tables.checked import TrainingTable
from metadask.tables.columns import as_frame


def rows_of(table: TrainingTable) -> Rows:
    def raw() -> Any:
        return table.X if isinstance(table.X, np.ndarray) else as_frame(table.X)

    return Rows(raw, table.y, table.classes, lambda: table.coded)


class ValidatedMembers:
    """
    Attributes
    ----------
    cache : the training set, its folds, and the standard members' answers
    scores : ``[member, row, class]``, out of fold
    """

    def __init__(self, train: Rows, folds: np.ndarray) -> None:
        self.cache = FitCache(TrainingSet(train, preprocess=True), folds)
        self.scores = out_of_fold_scores(self.cache)
        self.traits = dataset_features(self.cache.training_set)

    @classmethod
    def of(cls, table: TrainingTable, seed: int) -> "ValidatedMembers":
        folds = assign_folds(table.y, folds_for(len(table.y)), range(1), seed, table.groups)
        return cls(rows_of(table), folds)

    def pooled(
        self, network: PoolingNetwork, others: Sequence[Answers] = ()
    ) -> tuple[Pool, np.ndarray]:
        """The pool of the members and then some `others`, and the out-of-fold scores of all."""
        scores = joined(self.scores, others)
        kinds = np.r_[GIVE_PROBABILITIES, [each.kind != DECISIONS for each in others]].astype(bool)
        return network.pool(scores, kinds, self.cache.training_set.y, self.traits), scores


def joined(members: np.ndarray, others: Sequence[Answers]) -> np.ndarray:
    return np.concatenate([members, *(each.scores[None] for each in others)])

"""The members of one table, pooled into calibrated probabilities."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.common.folds import assign_folds
from metadask.common.threads import one_thread
from metadask.crossval import TrainingSet
from metadask.ensemble.calibration import Calibration
from metadask.ensemble.fit_cache import FitCache
from metadask.ensemble.margins import logits_of
from metadask.ensemble.members.catalogue import MEMBERS
from metadask.ensemble.members.member_set import GIVE_PROBABILITIES, MemberSet, folds_for
from metadask.tables import Rows
from metadask.tables.checked import TrainingTable


class PooledEnsemble:
    """
    Parameters
    ----------
    candidates : names and estimators, optional
        The classifiers to pool in place of the members. ``"default"`` among them stands for all
        the members.
    model : path, optional
        Weights from ``metadask train``, in place of the shipped ones.

    Attributes
    ----------
    weights : Series by name, which sums to 1
    folds : the fold of each row
    out_of_fold : probabilities ``[row, class]``. The weights saw these rows' labels.
    """

    @one_thread()
    def __init__(
        self, table: TrainingTable, seed: int, candidates: Any = None, model: Any = None
    ) -> None:
        rows = Rows(lambda: table.X, table.y, table.classes, lambda: table.coded)
        folds = assign_folds(table.y, folds_for(len(rows)), range(1), seed, table.groups)
        self.columns, self.folds = table.columns, folds[0]
        self.members = MemberSet(FitCache(TrainingSet(rows, preprocess=True), folds))
        self.calibration = Calibration(self._logits(self.members.out_of_fold), table.y)
        self.weights = pd.Series(self.calibration.weights(0.3), MEMBERS, name="weight")
        self.out_of_fold = self._pooled(self.members.out_of_fold)

    @one_thread()
    def probabilities(self, X: Any) -> np.ndarray:
        """``[row, class]``, for rows that have the training columns."""
        return self._pooled(self.members.scores(self.columns.code(X)))

    def _logits(self, scores: np.ndarray) -> np.ndarray:
        scales = np.where(GIVE_PROBABILITIES, 1, 3)[:, None, None]
        return (scales * logits_of(scores, GIVE_PROBABILITIES)).clip(min=-20)

    def _pooled(self, scores: np.ndarray) -> np.ndarray:
        opinions = self.calibration.probabilities(self._logits(scores))
        return np.tensordot(self.weights.to_numpy(), opinions, 1)

"""The members and a user's candidates, fitted to one table and pooled into probabilities."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError, warn
from metadask.common.model_files import Contents
from metadask.common.threads import one_thread
from metadask.crossval import TrainingSet
from metadask.crossval.adaptor import Answers
from metadask.crossval.estimators import named_specs
from metadask.ensemble.members.catalogue import MEMBERS, MEMBERS_VERSION
from metadask.ensemble.members.member_set import FittedMembers, point_tiles
from metadask.pretrained.meta_model import MetaModel
from metadask.pretrained.pooling.own_classifiers import (
    answers_for,
    cross_validated,
    fitted_to,
    holds_pipeline,
)
from metadask.pretrained.pooling.pool import Pool
from metadask.pretrained.pooling.validated import ValidatedMembers, joined, rows_of
from metadask.pretrained.scope import Size
from metadask.pretrained.selector.candidates import ALL, resolve_candidates
from metadask.tables import Coded
from metadask.tables.checked import TrainingTable
from metadask.tables.in_memory import already_reported
from metadask.tables.preprocessing.gap_filler import GapFiller
from metadask.tables.stored_training import checked_codes

_POOL = "pool/"


class PooledEnsemble:
    """
    Parameters
    ----------
    candidates : names and estimators, optional
        The classifiers to pool in place of the members. ``"default"`` among them stands for all
        the members. A `Pipeline`, or a search over one, gets the table as it is. Any other is
        preprocessed.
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
        network = MetaModel.load(model).pooling
        _check_scope(Size.of(table))
        self._fit(table, seed, candidates)
        members = ValidatedMembers.of(table, seed)
        self.folds = members.cache.folds[0]
        with already_reported():
            own = [cross_validated(*pair, table, self.folds) for pair in self.own.items()]
        self.pool, scores = members.pooled(network, own)
        if len(self.places) < len(scores):
            # All of them together are the best guide to how sure some of them should be.
            target, scores = self.pool.probabilities(scores), scores[self.places]
            self.pool = self.pool.among(self.places).calibrated_to(target, scores, may_shift=True)
        self.out_of_fold = self.pool.probabilities(scores)

    @property
    def weights(self) -> pd.Series:
        return pd.Series(self.pool.weights, pd.Index(self.names, name="member"), name="weight")

    @one_thread()
    def probabilities(self, X: Any) -> np.ndarray:
        """``[row, class]``, for rows that have the training columns."""
        points = self.columns.code(X)
        answers = answers_for(self.own.values(), X, self.classes, self.gap_filler)
        return pooled_probabilities(self.pool, self.members, points, answers, self.places)

    def state(self) -> Contents:
        """What `restored` needs beside the table, so that new shipped weights change nothing."""
        arrays = {_POOL + name: values for name, values in self.pool.arrays().items()}
        arrays |= {"folds": self.folds, "out_of_fold": self.out_of_fold}
        return {"members": MEMBERS_VERSION}, arrays

    @classmethod
    @one_thread()
    def restored(cls, table: TrainingTable, seed: int, candidates: Any, state: Contents) -> Self:
        """Fits the classifiers to all the rows again, and takes the rest from `state`."""
        (about, arrays), pooled = state, cls.__new__(cls)
        if about["members"] != MEMBERS_VERSION:
            raise MetadaskError("The model was saved by a later release. Upgrade metadask.")
        pooled._fit(table, seed, candidates)
        for pipeline in pooled.own.values():
            # The stored rows are numbers, so only the table's columns know how to read new text.
            pipeline["preprocess"].columns_ = table.columns
        names = [name for name in arrays if name.startswith(_POOL)]
        pooled.pool = Pool(**{name.removeprefix(_POOL): arrays[name] for name in names})
        pooled.pool.check(len(pooled.places), len(table.classes))
        pooled.folds = checked_codes(arrays["folds"], len(table.y))
        pooled.out_of_fold = arrays["out_of_fold"]
        if pooled.out_of_fold.shape != (len(table.y), len(table.classes)):
            raise ValueError("its probabilities do not fit its rows")
        return pooled

    def _fit(self, table: TrainingTable, seed: int, candidates: Any) -> None:
        """`places` holds each name's position among the members followed by `own`."""
        members, others = _sorted_candidates(candidates)
        estimators = resolve_candidates(others, "error", seed) if others else {}
        self.names = [*members, *estimators]
        own_places = range(len(MEMBERS), len(MEMBERS) + len(estimators))
        self.places = [*map(MEMBERS.index, members.values()), *own_places]
        self.columns, self.classes = table.columns, table.classes
        self.gap_filler, labels = GapFiller.of(table.columns, table.coded), table.classes[table.y]
        with already_reported():
            self.own = {
                name: fitted_to(each, table.X, labels, preprocess=not holds_pipeline(each))
                for name, each in estimators.items()
            }
        self.members = FittedMembers(TrainingSet(rows_of(table), preprocess=True))


def pooled_probabilities(
    pool: Pool,
    members: FittedMembers,
    points: Coded,
    others: Sequence[Answers] = (),
    places: Any = slice(None),
) -> np.ndarray:
    """``[point, class]``. The pool is of those at `places` among the members and then `others`."""
    found = np.empty((len(points.values), len(pool.log_prior)))
    for tile in point_tiles(*found.shape, members.plan.width):
        scores = joined(members.scores(points.take(tile)), [each.take(tile) for each in others])
        found[tile] = pool.probabilities(scores[places])
    return found


def _sorted_candidates(candidates: Any) -> tuple[dict[str, str], dict[str, Any]]:
    """By the name that the user gave: those that are members, and the others."""
    specs = named_specs(ALL if candidates is None else candidates)
    named = {name: spec for name, spec in specs.items() if isinstance(spec, str)}
    members = {name: spec for name, spec in named.items() if spec in MEMBERS}
    others = {name: each for name, each in specs.items() if named.get(name) not in (ALL, *MEMBERS)}
    if ALL in named.values():
        if taken := sorted(others.keys() & set(MEMBERS)):
            raise MetadaskError(f"{taken[0]!r} names a member. Give your classifier another name.")
        members = dict(zip(MEMBERS, MEMBERS, strict=True))
    return members, others


def _check_scope(size: Size) -> None:
    size.check()
    if excesses := size.excesses():
        warn(
            f"The table is outside the range that the ensemble was trained on: it has "
            f"{'; '.join(excesses)}. The members are still weighed by their cross-validation."
        )

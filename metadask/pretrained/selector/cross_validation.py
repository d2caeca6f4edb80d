"""Cross-validating the members and the candidates on one training set."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metadask.crossval import OutOfFold, TrainingSet
from metadask.crossval.adaptor import DECISIONS, PROBABILITIES, Answers, gives_probabilities
from metadask.ensemble.fit_cache import FitCache
from metadask.pretrained.pooling.network import PoolingNetwork
from metadask.pretrained.pooling.pool import Pool
from metadask.pretrained.pooling.validated import ValidatedMembers
from metadask.pretrained.selector.candidate_features import CandidateFeatures, HeldOutCandidates
from metadask.pretrained.selector.candidates import default_candidates
from metadask.tables import Rows


class CrossValidated(NamedTuple):
    """
    Attributes
    ----------
    features : of the candidates that did not fail, in their order
    calibration : gives the pool of one that calibrates a candidate's scores, from its name
    """

    features: CandidateFeatures
    failures: dict[str, Exception]
    panel_is_whole: bool
    calibration: Callable[[str], Pool] | None = None


def cross_validate(
    network: PoolingNetwork,
    train: Rows,
    folds: np.ndarray,
    candidates: Mapping[str, Any],
    *,
    metric: str,
    preprocess: bool,
) -> CrossValidated:
    members = ValidatedMembers(train, folds)
    cache = members.cache if preprocess else FitCache(TrainingSet(train, preprocess=False), folds)
    own = dict(zip(candidates, cache.out_of_fold([*candidates.values()]), strict=True))
    failures = {name: each.error for name, each in own.items() if each.error}
    working = [name for name in own if name not in failures]
    defaults = list(default_candidates(metric).values())
    panel = members.cache.out_of_fold(defaults)
    held = [*(_or_majority(each, members) for each in panel), *(own[name] for name in working)]
    estimators = [*defaults, *(candidates[name] for name in working)]
    pool, scores = members.pooled(network)
    seen = HeldOutCandidates(
        np.array([each.labels for each in held]),
        np.array([each.scores for each in held]),
        np.array([gives_probabilities(each) for each in estimators]),
        members.cache.training_set.y,
        pool.probabilities(scores),
    )
    features = seen.features(metric, members.traits).beyond(len(defaults))
    calibration = partial(_calibration, network, members, candidates, own, metric != "error")
    return CrossValidated(features, failures, not any(each.error for each in panel), calibration)


def _or_majority(held: OutOfFold, members: ValidatedMembers) -> OutOfFold:
    if held.error is None:
        return held
    shares = np.bincount(members.cache.training_set.y) / held.labels.shape[1]
    shape = held.labels.shape
    return OutOfFold(np.full(shape, shares.argmax()), np.tile(shares, (*shape, 1)))


def _calibration(
    network: PoolingNetwork,
    members: ValidatedMembers,
    candidates: Mapping[str, Any],
    held: Mapping[str, OutOfFold],
    may_shift: bool,
    name: str,
) -> Pool:
    """The candidate joins the pool that it is calibrated to, in case it beats all the members."""
    kind = PROBABILITIES if gives_probabilities(candidates[name]) else DECISIONS
    answers = Answers(held[name].labels[0], np.asarray(held[name].scores)[0], kind)
    pool, scores = members.pooled(network, [answers])
    target = pool.probabilities(scores)
    return pool.among([-1]).calibrated_to(target, scores[-1:], may_shift=may_shift)

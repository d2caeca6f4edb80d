"""Cross-validating and probing the panel and the candidates on one training set."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from metadask.classifiers import Predictions
from metadask.common.model_files import load_meta_model
from metadask.common.seeds import rng_for
from metadask.crossval import OutOfFold, TrainingSet
from metadask.ensemble.fit_cache import FitCache
from metadask.pretrained.pooling.dataset_features import dataset_features
from metadask.pretrained.release_1.candidate_features import candidate_features
from metadask.pretrained.release_1.observation import CandidatePredictions, observation_of
from metadask.pretrained.release_1.probes import with_probes
from metadask.pretrained.selector.candidates import default_candidates
from metadask.pretrained.selector.cross_validation import CrossValidated
from metadask.pretrained.selector.network import SelectorNetwork
from metadask.tables import Rows

KIND = "selector"
MOST_ROWS, FOLDS = 300, 10


def load_network(path: Any) -> SelectorNetwork:
    return load_meta_model(path, KIND, 1, SelectorNetwork.of, "metadask train selector")


def repeats_for(n_rows: int) -> int:
    return 5 if n_rows <= 500 else 2 if n_rows <= 2_000 else 1


def cross_validate(
    train: Rows,
    folds: np.ndarray,
    candidates: Mapping[str, Any],
    *,
    metric: str,
    preprocess: bool,
    seed: int,
) -> CrossValidated:
    cache = FitCache(TrainingSet(train, preprocess=True), folds)
    points = with_probes(train, cache.training_set.y, rng_for(seed, "probes"))
    panel = _answers(cache, list(default_candidates(metric).values()), points)
    own_cache = cache if preprocess else FitCache(TrainingSet(train, preprocess=False), folds)
    own = dict(zip(candidates, _answers(own_cache, [*candidates.values()], points), strict=True))
    failures = {
        name: each.out_of_fold.error for name, each in own.items() if each.out_of_fold.error
    }
    answers = panel + [each for name, each in own.items() if name not in failures]
    seen = observation_of(answers, points.codes, dataset_features(cache.training_set))
    features = candidate_features(seen, metric).beyond(len(panel))
    return CrossValidated(features, failures, not any(each.out_of_fold.error for each in panel))


def _answers(cache: FitCache, estimators: list[Any], points: Rows) -> list[CandidatePredictions]:
    pairs = zip(estimators, cache.out_of_fold(estimators), strict=True)
    return [_answer(cache, *pair, points) for pair in pairs]


def _answer(cache: FitCache, estimator: Any, held: OutOfFold, points: Rows) -> CandidatePredictions:
    """The majority rule stands in for an estimator that fails."""
    if (error := held.error) is None:
        try:
            return CandidatePredictions(estimator, held, cache.predict(estimator, points))
        except Exception as raised:
            error = raised
    shares = np.bincount(cache.training_set.y) / len(cache.training_set.y)

    def majority(*shape: int) -> tuple[np.ndarray, np.ndarray]:
        return np.full(shape, shares.argmax()), np.tile(shares, (*shape, 1))

    held = OutOfFold(*majority(*cache.folds.shape), error=error)
    return CandidatePredictions(estimator, held, Predictions(*majority(len(points))))

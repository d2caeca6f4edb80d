"""Cross-validating and probing the panel and the candidates on one training set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers import Predictions
from metadask.common.seeds import rng_for
from metadask.selection.advisor.bench import Bench
from metadask.selection.advisor.observation import Answers, observation_of
from metadask.selection.advisor.portfolio import default_candidates
from metadask.selection.advisor.portrait import Portrait, portrait_of
from metadask.selection.advisor.probes import with_probes
from metadask.selection.advisor.traits import traits_of
from metadask.tables import Rows
from metadask.validation import OutOfFold, Trial


class Examination(NamedTuple):
    """The `portrait` holds the candidates that did not fail, in their order."""

    portrait: Portrait
    failures: dict[str, Exception]
    panel_is_whole: bool


def examine(
    train: Rows,
    folds: np.ndarray,
    candidates: Mapping[str, Any],
    *,
    metric: str,
    preprocess: bool,
    seed: int,
) -> Examination:
    bench = Bench(Trial(train, preprocess=True), folds)
    points = with_probes(train, bench.trial.y, rng_for(seed, "probes"))
    panel = _answers(bench, list(default_candidates(metric).values()), points)
    own_bench = bench if preprocess else Bench(Trial(train, preprocess=False), folds)
    own = dict(zip(candidates, _answers(own_bench, [*candidates.values()], points), strict=True))
    failures = {
        name: each.out_of_fold.error for name, each in own.items() if each.out_of_fold.error
    }
    answers = panel + [each for name, each in own.items() if name not in failures]
    seen = observation_of(answers, points.codes, traits_of(bench.trial))
    cv_error, features, context, likeness = portrait_of(seen, metric)
    kept = slice(len(panel), None)
    portrait = Portrait(cv_error[kept], features[kept], context, likeness[kept, kept])
    return Examination(portrait, failures, not any(each.out_of_fold.error for each in panel))


def _answers(bench: Bench, estimators: list[Any], points: Rows) -> list[Answers]:
    found = []
    for estimator, out_of_fold in zip(estimators, bench.out_of_fold(estimators), strict=True):
        error = out_of_fold.error
        if error is None:
            try:
                found.append(Answers(estimator, out_of_fold, bench.predict(estimator, points)))
                continue
            except Exception as raised:
                error = raised
        found.append(_majority_rule(bench, estimator, len(points), error))
    return found


def _majority_rule(bench: Bench, estimator: Any, n_points: int, error: Exception) -> Answers:
    shares = np.bincount(bench.trial.y) / len(bench.trial.y)
    shape = bench.folds.shape
    held = np.full(shape, shares.argmax()), np.tile(shares, (*shape, 1))
    probed = Predictions(np.full(n_points, shares.argmax()), np.tile(shares, (n_points, 1)))
    return Answers(estimator, OutOfFold(*held, error=error), probed)

"""All that the selector gets to see of a training set and its candidates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers import Predictions
from metadask.crossval import OutOfFold
from metadask.crossval.adaptor import gives_probabilities
from metadask.ensemble.margins import logits_of


class CandidatePredictions(NamedTuple):
    """One classifier's predictions: out of fold, and for `with_probes` after a fit to all rows."""

    estimator: Any
    out_of_fold: OutOfFold
    probed: Predictions


class Observation(NamedTuple):
    """The classifiers start with the panel. No name and no parameter of theirs is kept.

    Attributes
    ----------
    y : (rows,)
    labels, logits : (classifiers, repeats, rows) and (classifiers, repeats, rows, classes)
        Out of fold.
    point_y, point_labels, point_logits
        The same for the training rows and the probes, after a fit to all rows, without repeats.
    traits : (traits,)
    """

    y: np.ndarray
    labels: np.ndarray
    logits: np.ndarray
    point_y: np.ndarray
    point_labels: np.ndarray
    point_logits: np.ndarray
    traits: np.ndarray


def observation_of(
    answers: Sequence[CandidatePredictions], point_y: np.ndarray, traits: np.ndarray
) -> Observation:
    kinds = np.array([gives_probabilities(each.estimator) for each in answers])
    labels = np.array([each.out_of_fold.labels for each in answers])
    return Observation(
        point_y[: labels.shape[2]],
        labels,
        logits_of(np.array([each.out_of_fold.scores for each in answers]), kinds),
        point_y,
        np.array([each.probed.labels for each in answers]),
        logits_of(np.array([each.probed.scores for each in answers]), kinds),
        traits,
    )

"""An observation as the numbers that the network reads.

A classifier is described only by its behaviour, and only against the panel's. Its features
therefore depend neither on its name nor on which other candidates there are.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from metadask.crossval.metrics import row_weights
from metadask.ensemble.margins import Margins
from metadask.pretrained.release_1.observation import Observation
from metadask.pretrained.release_1.probes import N_PROBES
from metadask.pretrained.selector.candidate_features import CandidateFeatures
from metadask.pretrained.selector.candidates import N_SINGLE, PANEL

_N_PANEL = len(PANEL)
# How strongly a committee favours the members with a low Brier score, for each training row.
_COMMITTEE_SHARPNESSES = np.array([0.0, 1.0, 4.0])
_NEIGHBOURHOODS = (0.3, 1.0)
_N_HEADLINES = 3
_USUAL_DIFFERENCE = 0.03


class _View(NamedTuple):
    """``labels[classifier, point]``, their probabilities, the points' classes and weights."""

    labels: np.ndarray
    probabilities: np.ndarray
    y: np.ndarray
    weights: np.ndarray


def candidate_features(seen: Observation, metric: str) -> CandidateFeatures:
    margins, weights = Margins(seen.labels, seen.logits, seen.y), row_weights(seen.y, metric)
    errors = (seen.labels != seen.y) @ weights
    evidence = margins.evidence(metric)
    headlines = np.array([errors.mean(axis=1), evidence.pop("brier"), evidence.pop("soft_error")])
    held, trained, within_class, any_class = _views(seen, margins, metric)
    committees = softmax(
        -np.outer(_COMMITTEE_SHARPNESSES * len(seen.y), headlines[1, :N_SINGLE]), axis=1
    )
    distances = (_distances(held) + _distances(within_class) + _distances(any_class)) / 3
    losses = np.array(
        [
            *headlines,
            *evidence.values(),
            *(loss for view in (trained, within_class, any_class) for loss in _losses(view)),
            *(
                loss
                for view in (held, within_class, any_class)
                for loss in _dissent(view, committees)
            ),
            *_among_neighbours(headlines, distances),
        ]
    )
    usual = losses[:, :_N_PANEL].mean(axis=1)
    relative = np.arcsinh((losses - usual[:, None]) / _USUAL_DIFFERENCE)
    disagreements = (within_class.labels[:, None] != within_class.labels[:N_SINGLE]).mean(axis=2)
    own = [relative.T, np.sqrt(distances), distances < 1e-7, np.sqrt(disagreements)]
    context: list[Any] = [
        seen.traits,
        [metric != "error", np.sqrt(distances[:_N_PANEL].mean()), np.log(usual[0] + 0.01)],
        usual,
        relative[:_N_HEADLINES, :N_SINGLE].ravel(),
    ]
    numbers = np.hstack(own, dtype="f4"), np.hstack(context, dtype="f4")
    return CandidateFeatures(headlines[0], *numbers, _likeness(held))


def _views(seen: Observation, margins: Margins, metric: str) -> list[_View]:
    """Held-out rows, training rows, probes with parents of one class, and those with any two."""
    n_classifiers, n_repeats, n_rows = seen.labels.shape
    y = np.tile(seen.y, n_repeats)
    held = margins.probabilities.reshape(n_classifiers, len(y), -1)
    views = [_View(seen.labels.reshape(n_classifiers, -1), held, y, row_weights(y, metric))]
    probabilities = margins.calibrated(seen.point_logits)
    for part in np.split(np.arange(len(seen.point_y)), [n_rows, n_rows + N_PROBES]):
        y = seen.point_y[part]
        labels = seen.point_labels[:, part]
        views.append(_View(labels, probabilities[:, part], y, row_weights(y, metric)))
    return views


def _losses(view: _View) -> list[np.ndarray]:
    members = np.eye(view.probabilities.shape[2], dtype=np.float32)
    excess = view.weights @ members[view.labels] - view.weights @ members[view.y]
    return [
        (view.labels != view.y) @ view.weights,
        ((view.probabilities - members[view.y]) ** 2).sum(axis=2) @ view.weights / 2,
        np.abs(excess).sum(axis=1) / 2,
        excess @ members[view.y].mean(axis=0),
    ]


def _dissent(view: _View, committees: np.ndarray) -> np.ndarray:
    """Each classifier's expected error, if a committee's probabilities were the true ones."""
    beliefs = np.tensordot(committees, view.probabilities[:N_SINGLE], 1)
    return 1 - beliefs[:, np.arange(len(view.y)), view.labels] @ view.weights


def _distances(view: _View) -> np.ndarray:
    """``distances[classifier, member of the panel]`` between their probabilities."""
    flat = view.probabilities.reshape(len(view.labels), -1)
    gaps = [np.abs(flat - member).sum(axis=1) for member in flat[:_N_PANEL]]
    return np.transpose(gaps) / (2 * len(view.y))


def _among_neighbours(headlines: np.ndarray, distances: np.ndarray) -> list[np.ndarray]:
    """The headline losses of the members that behave alike, whose luck partly cancels."""
    typical = distances[:_N_PANEL].mean() + 1e-6
    kernels = [softmax(-distances / (typical * width), axis=1) for width in _NEIGHBOURHOODS]
    return [kernel @ loss[:_N_PANEL] for kernel in kernels for loss in headlines]


def _likeness(view: _View) -> np.ndarray:
    departures = view.probabilities - view.probabilities[:_N_PANEL].mean(axis=0)
    flat = departures.reshape(len(departures), -1)
    flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9
    return flat @ flat.T

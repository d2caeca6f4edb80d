"""The tasks as the selector sees them: one example for each metric."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from metadask.classifiers.decisions import TIE
from metadask.ensemble.blend import as_probabilities
from metadask.pretrained.pooling.evidence import N_MEMBERS
from metadask.pretrained.selector.candidate_features import HeldOutCandidates
from metadask.pretrained.selector.candidates import BLENDS, N_SINGLE, NEVER_BALANCED, PANEL
from metadask.pretrained.selector.losses import METRICS, loss_of, rate_of
from metadask.pretrained.training.tasks import Task


class SelectorExamples(NamedTuple):
    """The candidates' features and ``true_error[example, classifier]``, as `bounded` losses.

    `tasks` describes each example's task, and has its metric and the task's `position`.
    """

    tasks: pd.DataFrame
    cv_error: np.ndarray
    own: np.ndarray
    context: np.ndarray
    likeness: np.ndarray
    true_error: np.ndarray

    @classmethod
    def of(cls, tasks: pd.DataFrame, pooled: Sequence[np.ndarray]) -> "SelectorExamples":
        """`pooled` holds the members' out-of-fold probabilities for each task."""
        pairs = zip(tasks["task"], pooled, strict=True)
        rows = [row for pair in pairs for row in _examples(*pair)]
        about = tasks.drop(columns="task").assign(position=range(len(tasks)))
        about = about.merge(pd.DataFrame({"metric": METRICS}), "cross")
        return cls(about, *(np.array(each, np.float32) for each in zip(*rows, strict=True)))

    def take(self, chosen: Any) -> "SelectorExamples":
        chosen = np.asarray(chosen)
        tasks = self.tasks.iloc[chosen].reset_index(drop=True)
        return SelectorExamples(tasks, *(array[chosen] for array in self[1:]))


def _examples(task: Task, pooled: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    n_classes, seen = task.scores.shape[2], {}
    held_out, tested = (_candidate_scores(task, each) for each in (task.scores, task.test_scores))
    for rate, (scores, kinds) in held_out.items():
        held = HeldOutCandidates(_labels(scores)[:, None], scores[:, None], kinds, task.y, pooled)
        seen[rate] = held, _labels(tested[rate][0]), held.calibrated(tested[rate][0])
    truth = np.eye(max(n_classes, task.test_y.max() + 1))[task.test_y]
    for metric in METRICS:
        held, labels, probabilities = seen[rate_of(metric)]
        # No classifier can give a probability to a class that training lacks.
        judged = truth if metric in seen else truth[:, :n_classes]
        rows = judged.any(axis=1) | ~judged.any()
        true_error = loss_of(metric, labels[:, rows], probabilities[:, rows], judged[rows])
        yield *held.features(metric, task.traits), np.nan_to_num(true_error, nan=0.5)


def _candidate_scores(task: Task, scores: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each error rate, the scores of its default candidates and the extra ones, with kinds.

    These are the `default_candidates`, worked out from the members' scores.
    """
    kinds = task.are_probabilities
    chances = dict(zip(PANEL[:N_SINGLE], map(as_probabilities, scores, kinds), strict=False))
    for name, members in BLENDS.items():
        chances[name] = np.mean([chances[member] for member in members], axis=0)
    blended, ones = np.array([*chances.values()]), np.ones(scores.shape[2], np.float32)
    balanced = blended / np.bincount(task.y).astype(np.float32)
    balanced[PANEL.index(NEVER_BALANCED)] = chances[NEVER_BALANCED]
    balanced /= (balanced @ ones)[..., None]
    extra, their_kinds = scores[N_MEMBERS:], kinds[N_MEMBERS:]
    plain_kinds = np.r_[kinds[:N_SINGLE], np.ones(len(BLENDS), bool), their_kinds]
    return {
        "error": (np.r_[scores[:N_SINGLE], blended[N_SINGLE:], extra], plain_kinds),
        "balanced_error": (np.r_[balanced, extra], np.r_[np.ones(len(PANEL), bool), their_kinds]),
    }


def _labels(scores: np.ndarray) -> np.ndarray:
    """A tie goes to the lowest class."""
    return (scores - TIE * np.arange(scores.shape[2])).argmax(axis=2)

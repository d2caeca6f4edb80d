"""The losses that the selector can go by, each on a scale from 0 to 1."""

import numpy as np

from metadask.crossval.metrics import METRICS as ERROR_RATES

METRICS = (*ERROR_RATES, "roc_auc", "log_loss")

_LEAST_CHANCE = 1e-4


def loss_of(
    metric: str, labels: np.ndarray, probabilities: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Each classifier's loss, if each row's class has the chances in ``truth[row, class]``.

    `labels` are ``[classifier, row]`` and `probabilities` ``[classifier, row, class]``. Where the
    classes are known, `truth` holds their indicators.
    """
    sizes = truth.sum(axis=0)
    if metric == "roc_auc":
        return 1 - _auc(probabilities, truth, sizes)
    if metric == "log_loss":
        logs = np.log(probabilities[..., : truth.shape[1]].clip(_LEAST_CHANCE))
        return bounded(metric, -logs.reshape(len(logs), -1) @ truth.ravel() / sizes.sum())
    if metric == "balanced_error":
        truth = truth / np.where(sizes > 0, sizes, 1)
    return 1 - truth[np.arange(len(truth)), labels].sum(axis=1) / truth.sum()


def rate_of(metric: str) -> str:
    """The error rate that says how the classes count under a metric."""
    return metric if metric in ERROR_RATES else "error"


def bounded(metric: str, loss: np.ndarray) -> np.ndarray:
    return loss / (1 + loss) if metric == "log_loss" else loss


def unbounded(metric: str, value: np.ndarray) -> np.ndarray:
    return value / np.maximum(1 - value, 0.01) if metric == "log_loss" else value


def _auc(probabilities: np.ndarray, truth: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The mean over the classes of each against the rest. Ties count a half."""
    codes = np.flatnonzero((sizes > 0) & (sizes < len(truth)))[int(truth.shape[1] == 2) :]
    if not len(codes):
        return np.full(len(probabilities), 0.5)
    ranked = np.ascontiguousarray(probabilities[..., codes].transpose(0, 2, 1))
    order = ranked.argsort(axis=2)
    ranked = np.take_along_axis(ranked, order, 2)
    inside = truth[order, codes[:, None]]
    # How much of the other classes lies below each row's run of ties, and up to the run's end.
    through, steps = (1 - inside).cumsum(axis=2), np.diff(ranked, axis=2, prepend=-1, append=2) > 0
    below = np.maximum.accumulate(np.where(steps[..., :-1], through - (1 - inside), 0), axis=2)
    ends = np.where(steps[..., 1:], through, np.inf)[..., ::-1]
    up_to = np.minimum.accumulate(ends, axis=2)[..., ::-1]
    pairs = sizes[codes] * (len(truth) - sizes[codes])
    return ((inside * (below + up_to)).sum(axis=2) / (2 * pairs)).mean(axis=1)

"""Turning the logits of several classifiers into probabilities, by how they did out of fold."""

import numpy as np

_SLOPES = np.exp(np.linspace(-2.0, 1.2, 9))
_DOUBT = 0.005
_MOST_ROWS = 2_000
_SHARPNESS = 25.0


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis, for logits that are neither huge nor all far below zero."""
    weights = np.exp(logits)
    return weights / (weights @ np.ones(logits.shape[-1], weights.dtype))[..., None]


def of_class(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From ``values[..., point, class]``, each point's entry for its own class."""
    return values[..., np.arange(len(classes)), classes]


def log_loss(chances: np.ndarray) -> np.ndarray:
    """The mean over the last axis. One surprise cannot outweigh all the other rows."""
    return -np.log((1 - _DOUBT) * chances + _DOUBT / 2).mean(axis=-1)


class Calibration:
    """One softmax slope for each of some classifiers, from ``logits[member, row, class]``."""

    def __init__(self, logits: np.ndarray, y: np.ndarray) -> None:
        logits, y = logits[:, :_MOST_ROWS].astype(np.float32), y[:_MOST_ROWS]
        slopes = _SLOPES.astype(np.float32)
        losses = np.array([log_loss(of_class(softmax(slope * logits), y)) for slope in slopes])
        best = np.argmin(losses + np.log(_SLOPES)[:, None] ** 2 / len(y), axis=0)
        self.slopes, self.losses = _SLOPES[best], of_class(losses.T, best).astype(float)
        self.n_rows = len(y)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return softmax(self.slopes[:, None, None] * logits)

    def weights(self, sharpness: float = 1.0, among: np.ndarray | None = None) -> np.ndarray:
        """Larger for smaller losses, and the more so the more rows there were to go by."""
        losses = self.losses if among is None else np.where(among, self.losses, np.inf)
        evidence = np.sqrt(self.n_rows / 150 / (losses.min() + 0.02))
        return softmax(-_SHARPNESS * sharpness * evidence * (losses - losses.min()))


def stacked(chances: np.ndarray, start: np.ndarray, steps: int = 30) -> np.ndarray:
    """Mixture weights for ``chances[member, row]`` of the true class, by EM drawn to `start`."""
    weights, chances = start, chances + _DOUBT
    for _ in range(steps):
        shares = weights * (chances @ (1 / (weights @ chances)))
        weights = (shares + 3 * start) / (chances.shape[1] + 3)
    return weights

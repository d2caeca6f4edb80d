"""Out-of-fold probabilities beside the true classes, from which every estimate follows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from metadask.stats.clustering import effective_rows

# One surprise must not make a log loss infinite.
LEAST_PROBABILITY = 1e-6
# With no signal, a score varies so many times as much as one of independent rows: the answers
# depend on each other's labels, and the pooling saw them all.
NOISE_WITHOUT_SIGNAL = 1.5


@dataclass(frozen=True, eq=False)
class Validation:
    """``probabilities[row, class]``. `y` and `groups` are codes, and every class occurs."""

    probabilities: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None = None

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[1]

    @cached_property
    def indicators(self) -> np.ndarray:
        return self.y[:, None] == np.arange(self.n_classes)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.y, minlength=self.n_classes)

    @cached_property
    def chances(self) -> np.ndarray:
        """What each row's true class was given."""
        return self.probabilities[self.indicators]

    @cached_property
    def log_losses(self) -> np.ndarray:
        """``[row, class]``: the loss if that were the row's class."""
        return -np.log(self.probabilities.clip(min=LEAST_PROBABILITY))

    @cached_property
    def brier_scores(self) -> np.ndarray:
        """``[row, class]``. As in scikit-learn, that of two classes is halved."""
        squares = np.square(self.probabilities).sum(axis=1, keepdims=True)
        scores = (squares - 2 * self.probabilities + 1).clip(min=0)
        return scores / 2 if self.n_classes == 2 else scores

    @cached_property
    def _ranks(self) -> np.ndarray:
        return rankdata(self.probabilities, axis=0) - 0.5

    @cached_property
    def placements(self) -> np.ndarray:
        """The share of rows that score below each row for its own class."""
        return self._ranks[self.indicators] / len(self.y)

    @cached_property
    def roc_auc(self) -> float:
        """The mean over classes of one against the rest."""
        below = np.bincount(self.y, self._ranks[self.indicators]) - self.sizes**2 / 2
        return float(np.mean(below / (self.sizes * (len(self.y) - self.sizes))))

    @cached_property
    def implied_roc_auc(self) -> float:
        """What it would be if the probabilities were exactly right."""
        ordered = np.sort(self.probabilities, axis=0).clip(1e-9, 1 - 1e-9)
        others = 1 - ordered
        below = (ordered * (others.cumsum(axis=0) - others / 2)).sum(axis=0)
        return float(np.mean(below / (ordered.sum(axis=0) * others.sum(axis=0))))

    def effective_rows(self, values: np.ndarray, weights: np.ndarray | None = None) -> float:
        """For a mean of `values`. Mistakes may be too few to show that a group's rows are alike."""
        return effective_rows(np.array([values, self.chances]), self.groups, weights)

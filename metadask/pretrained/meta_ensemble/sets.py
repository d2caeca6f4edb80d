"""Sets of classes that hold the true one for a stated share of new rows."""

import numpy as np

from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.stats.clustering import conformal_rank


def prediction_sets(probabilities: np.ndarray, found: Validation, coverage: float) -> np.ndarray:
    """Cross-conformal sets, ``[row, class]``: the likeliest class, and all above a floor."""
    scores = _set_scores(found.probabilities)[found.indicators]
    missed = scores > np.quantile(scores, coverage)
    rank = conformal_rank(len(scores), found.effective_rows(missed), coverage)
    return _set_scores(probabilities) <= np.append(np.sort(scores), 1)[min(rank - 1, len(scores))]


def _set_scores(probabilities: np.ndarray) -> np.ndarray:
    scores = 1 - probabilities
    scores[np.arange(len(scores)), probabilities.argmax(axis=1)] = 0
    return scores

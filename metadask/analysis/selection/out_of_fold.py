"""Evidence from stored out-of-fold predictions. It is derived on reading, as some of it depends on
which other classifiers are candidates."""

from collections.abc import Mapping

import numpy as np

from metadask.ensemble.margins import Margins, logits_of

GROUP = "predictions"
STORED = ("train_label", "cv_label", "cv_class_score", "gives_probabilities")
NAMES = (
    "brier",
    "class_shift",
    "close_calls",
    "disagreement",
    "doubt",
    "instability",
    "log_loss",
    "majority_lean",
    "rank_loss",
    "soft_error",
    "softer_error",
)


def prediction_evidence(
    stored: Mapping[str, np.ndarray], failed: np.ndarray, metric: str
) -> dict[str, np.ndarray]:
    """``values[dataset, classifier]`` for each of `NAMES`; NaN for a classifier that failed."""
    found = {name: np.full(failed.shape, np.nan) for name in NAMES}
    for dataset, fits in enumerate(~failed):
        y, labels, scores, gives_probabilities = (stored[name][dataset] for name in STORED)
        y = y[y >= 0].astype(int)
        if not y.any() or not fits.any():
            continue
        labels = labels[fits, :, : len(y)].astype(int)
        scores = scores[fits, :, : len(y), : y.max() + 1]
        margins = Margins(labels, logits_of(scores, gives_probabilities[fits] == 1), y)
        values = margins.evidence(metric) | {"disagreement": _disagreement(labels)}
        for name in NAMES:
            found[name][dataset, fits] = values[name]
    return found


def _disagreement(labels: np.ndarray) -> np.ndarray:
    return (labels[:, None] != labels).mean(axis=(2, 3)).sum(axis=1) / max(len(labels) - 1, 1)

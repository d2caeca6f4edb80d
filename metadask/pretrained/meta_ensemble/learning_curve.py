"""A table's own learning curve, and the other signs that more rows would help."""

from typing import NamedTuple, Self

import numpy as np

from metadask.common.folds import assign_folds
from metadask.common.seeds import seed_for
from metadask.crossval.fold_loop import splits
from metadask.pretrained.meta_ensemble.light_ensemble import LightEnsemble
from metadask.pretrained.meta_ensemble.validation import Validation
from metadask.tables import Coded

SHARES = np.array([1 / 4, 1 / 2, 4 / 5])

_TREES = 25
_MANY_ROWS = 500


class LearningCurve(NamedTuple):
    """The light ensemble's held-out losses after training on each of the `SHARES` of the rows.

    Attributes
    ----------
    squared_errors : ``[share, model]``, of the probabilities
    errors : ``[share]``, of the models together
    """

    squared_errors: np.ndarray
    errors: np.ndarray

    @classmethod
    def of(cls, coded: Coded, found: Validation, seed: int) -> Self:
        means = np.array([_losses(coded, found, share, seed) for share in SHARES])
        return cls(means[:, :-1], means[:, -1])


def _losses(coded: Coded, found: Validation, share: float, seed: int) -> np.ndarray:
    y, n_folds = found.y, round(1 / min(share, 1 - share))
    losses: list[list[float]] = []
    repeats = range(2 if len(y) <= _MANY_ROWS else 1)
    for folds in assign_folds(y, n_folds, repeats, seed_for(seed, "curve"), found.groups):
        for most, few in splits(folds, np.arange(len(y))):
            kept, held = (few, most) if share < 0.5 else (most, few)
            model = LightEnsemble(coded.take(kept), y[kept], found.n_classes, len(losses), _TREES)
            said = model.probabilities(model.encoded(coded.take(held)))
            squares = np.square(said - found.indicators[held]).sum(axis=2).mean(axis=1)
            losses.append([*squares, np.mean(said.sum(axis=0).argmax(axis=1) != y[held])])
    return np.mean(losses, axis=0)


def forecast_features(found: Validation, curve: LearningCurve, n_columns: int) -> np.ndarray:
    n_rows, shares = len(found.y), found.sizes / len(found.y)
    predicted = found.probabilities.argmax(axis=1)
    second, first = np.sort(found.probabilities, axis=1)[:, -2:].T
    observed, implied = np.mean(predicted != found.y), 1 - first.mean()
    error = 0.3 * observed + 0.7 * implied
    squared_error = np.square(found.probabilities - found.indicators).sum(axis=1).mean()
    quarter, half, most = curve.squared_errors
    steps = np.r_[quarter - most, half - most, most - squared_error]
    return np.array(
        [
            *np.log([n_rows, n_columns, found.n_classes, error + 0.02]),
            error / (1 - shares.max()),
            implied - observed,
            1 - squared_error / (1 - shares @ shares),
            np.tanh((found.roc_auc - 0.5) * np.sqrt(n_rows / 3)),
            np.mean(found.sizes[found.y] <= 2),
            np.mean(predicted != shares.argmax()),
            np.mean(first - second < 0.2),
            first.std(),
            # The curve of a few rows is mostly noise.
            *steps * min(1, n_rows / 50) ** 2,
        ]
    )

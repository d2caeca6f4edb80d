"""The curves, counts and judgements that a verdict and a page show of a fitted `MetaEnsemble`."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix, roc_curve
from sklearn.utils.validation import check_is_fitted

from metadask.crossval.guessing import guessing_loss
from metadask.pretrained.assessor.audit import label_chances, most_doubtful_first
from metadask.pretrained.meta_ensemble.estimator import MetaEnsemble
from metadask.stats.clustering import NORMAL_QUANTILE, effective_rows

NO_SIGNAL, WEAK_SIGNAL, USEFUL_SIGNAL = "none", "weak", "useful"

_MOST_CURVES = 6
_ROWS_PER_BIN, _MOST_BINS = 25, 10
_GROWTH = (1, 1.5, 2, 3, 4)
# A label is doubtful if the row's values are so many times likelier in another class.
_DOUBTFUL_ODDS = 9


class Diagnostics:
    """All from out-of-fold answers. `row_numbers` are as the user counts, by default from 1."""

    def __init__(self, model: MetaEnsemble, row_numbers: Any = None) -> None:
        check_is_fitted(model)
        self.model, fitted = model, model._fitted
        self.y, self.groups, self.classes = fitted.table.y, fitted.table.groups, model.classes_
        self.probabilities, self.sizes = model.out_of_fold_proba_, np.bincount(self.y)
        self.n_rows, self.n_folds = len(self.y), len(np.unique(fitted.pooled.folds))
        self.n_groups = None if self.groups is None else len(np.unique(self.groups))
        self.n_missing = int(np.isnan(fitted.table.coded.values).sum())
        self.row_numbers = np.arange(1, self.n_rows + 1) if row_numbers is None else row_numbers

    @cached_property
    def signal(self) -> str:
        """Weak if the test finds it, but the model is not clearly better than guessing."""
        if not self.model.signal().found:
            return NO_SIGNAL
        # The AUC counts all classes alike, so one of a row or two leaves it in doubt on any table.
        found, losses = self.model.estimates_, ["error", "brier"]
        loses_less = (found["high"][losses] < self.guessing[losses]).any()
        return USEFUL_SIGNAL if loses_less or found.loc["roc_auc", "low"] > 0.5 else WEAK_SIGNAL

    @property
    def commonest(self) -> Any:
        return self.classes[self.sizes.argmax()]

    @cached_property
    def guessing(self) -> pd.Series:
        """By metric, what always naming the commonest class, or the classes' shares, would give."""
        metrics = ["error", "balanced_error", "roc_auc", "log_loss", "brier"]
        return pd.Series({metric: guessing_loss(self.y, metric) for metric in metrics})

    @cached_property
    def forecast(self) -> pd.DataFrame:
        return self.model.forecast([round(self.n_rows * each) for each in _GROWTH])

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Rows by true class, and columns by predicted class."""
        predicted = np.searchsorted(self.classes, self.model.out_of_fold_prediction_)
        return pd.DataFrame(confusion_matrix(self.y, predicted), self.classes, self.classes)

    def by_class(self) -> pd.DataFrame:
        """Each class's `rows`, how many were `right`, and what they were most often `taken_for`."""
        counts = self.confusion.to_numpy()
        wrong = counts - np.diag(np.diag(counts))
        taken_for = np.where(wrong.any(axis=1), self.classes[wrong.argmax(axis=1)].astype(str), "")
        columns = {"rows": self.sizes, "right": np.diag(counts), "taken_for": taken_for}
        return pd.DataFrame(columns, self.classes)

    def roc_curves(self) -> dict[Any, tuple[np.ndarray, np.ndarray]]:
        """False and true positive rates, of the positive class or else of the commonest ones."""
        codes = np.argsort(-self.sizes, kind="stable")[:_MOST_CURVES]
        return {
            self.classes[code]: roc_curve(self.y == code, self.probabilities[:, code])[:2]
            for code in (codes if self._positive is None else [self._positive])
        }

    def operating_point(self) -> tuple[float, float] | None:
        """Where `predict` lies on the ROC curve of two classes."""
        if self._positive is None:
            return None
        rates = self.confusion.to_numpy()[:, self._positive] / self.sizes
        return rates[1 - self._positive], rates[self._positive]

    def calibration(self) -> pd.DataFrame:
        """For bins of equal size: the mean `chance`, and the `share` that came true, with limits.

        The chance is that of the positive class, or else that of each row's likeliest class.
        """
        codes = self.probabilities.argmax(axis=1) if self._positive is None else self._positive
        chances, hits = self.probabilities[np.arange(self.n_rows), codes], self.y == codes
        n_bins = int(np.clip(self.n_rows // _ROWS_PER_BIN, 2, _MOST_BINS))
        bins = np.array_split(np.argsort(chances, kind="stable"), n_bins)
        found = [(chances[rows].mean(), *self._share(hits, rows)) for rows in bins]
        return pd.DataFrame(found, columns=["chance", "share", "low", "high"])

    def doubtful_labels(self) -> pd.DataFrame:
        """By row number, the most doubtful first. That a class is rare counts for nothing."""
        found = label_chances(self.probabilities, self.y, self.classes)
        found.index = pd.Index(self.row_numbers, name="row")
        own, other = found[["label_proba", "alternative_proba"]].to_numpy().T
        other_sizes = self.sizes[np.searchsorted(self.classes, found["alternative"])]
        is_likelier = other / other_sizes >= _DOUBTFUL_ODDS * own / self.sizes[self.y]
        is_doubtful = is_likelier & (other > 0.5)
        order = most_doubtful_first(self.probabilities, self.y)
        return found.iloc[order[is_doubtful[order]]]

    @cached_property
    def _positive(self) -> int | None:
        positive = self.model.positive_
        return None if positive is None else self.classes.tolist().index(positive)

    def _share(self, hits: np.ndarray, rows: np.ndarray) -> tuple[float, float, float]:
        """With Wilson's interval, for as many independent rows as these are worth."""
        groups = None if self.groups is None else self.groups[rows]
        share = hits[rows].mean()
        pull = NORMAL_QUANTILE**2 / effective_rows(hits[rows].astype(float), groups)
        centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        return share, (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)

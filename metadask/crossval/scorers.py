"""`scoring=`: scikit-learn's own scorers, applied to predictions that were already made."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metaestimators import available_if

from metadask.classifiers import Predictions
from metadask.common.errors import MetadaskError
from metadask.common.identity import identify, identify_as
from metadask.common.names import as_list, unknown_name

Scorer = Callable[..., float]

_SHORT_NAMES = {"auc": "roc_auc", "mcc": "matthews_corrcoef"}

# Metrics refuse infinity, which is the decision value of a class absent from training.
_LOWEST_DECISION = -1e30


def named_scorers(scoring: Any) -> dict[str, Scorer]:
    """Scorers by name, from names or from ``{name: a name or the result of make_scorer}``."""
    if not isinstance(scoring, Mapping):
        names = [] if scoring is None else as_list(scoring)
        if not all(isinstance(name, str) for name in names):
            raise MetadaskError("Name a scorer of your own: scoring={'name': make_scorer(...)}.")
        scoring = {name: name for name in names}
    return {str(name): _scorer(spec) for name, spec in sorted(scoring.items())}


def is_users_own(scorer: Scorer) -> bool:
    metric = getattr(scorer, "_score_func", scorer)
    return not getattr(metric, "__module__", "").startswith("sklearn.")


def identify_scorer(name: str, scorer: Scorer) -> Any:
    """One of scikit-learn's list is known by its name there, whatever its version makes of it."""
    if not type(scorer).__module__.startswith("sklearn."):
        return identify(scorer)
    is_listed = name in {*_SHORT_NAMES, *get_scorer_names()} and not is_users_own(scorer)
    is_listed = is_listed and repr(scorer) == repr(_scorer(name))
    return identify_as(repr(scorer), name if is_listed else scorer)


def _scorer(spec: Any) -> Scorer:
    if callable(spec):
        return spec
    known = [*_SHORT_NAMES, *get_scorer_names()]
    if spec not in known:
        raise unknown_name("scorer", spec, known)
    return get_scorer(_SHORT_NAMES.get(spec, spec))


def apply_scorers(
    scorers: Mapping[str, Scorer],
    predictions: Predictions,
    y: np.ndarray,
    classes: np.ndarray,
    *,
    probabilities: bool,
) -> tuple[np.ndarray, list[str]]:
    """Each scorer's value or NaN, and the reason for each NaN. `y` are codes of `classes`."""
    replay = _Replay(predictions, y, classes, probabilities)
    values, reasons = np.full(len(scorers), np.nan), []
    for position, (name, scorer) in enumerate(scorers.items()):
        try:
            with warnings.catch_warnings(action="ignore"):
                values[position] = scorer(replay, np.empty((len(y), 1)), classes[y])
        except (ValueError, AttributeError) as error:
            why = str(error).replace(_Replay.__name__, "the classifier")
            reasons.append(f"the scorer {name} does not apply: {why}")
            continue
        if np.isnan(values[position]):
            reasons.append(f"the scorer {name} is undefined for these rows")
    return values, reasons


class _Replay(ClassifierMixin, BaseEstimator):
    """A classifier that answers with recorded predictions, over the classes that occur in `y`."""

    def __init__(
        self, predictions: Predictions, y: np.ndarray, classes: np.ndarray, probabilities: bool
    ) -> None:
        self.labels = classes[predictions.labels]
        self.probabilities = probabilities
        self.classes_, first_rows = np.unique(classes[y], return_index=True)
        known = np.asarray(predictions.scores)
        scores = np.full((len(y), len(classes)), 0.0 if probabilities else _LOWEST_DECISION)
        scores[:, : known.shape[1]] = np.maximum(known, _LOWEST_DECISION)
        self.scores = scores[:, y[first_rows]]

    def predict(self, X: Any) -> np.ndarray:
        return self.labels

    @available_if(lambda self: self.probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        totals = self.scores.sum(axis=1, keepdims=True)
        if np.allclose(totals, 1):
            return self.scores
        return np.where(totals > 0, self.scores / totals, 1 / len(self.classes_))

    @available_if(lambda self: not self.probabilities)
    def decision_function(self, X: Any) -> np.ndarray:
        return self.scores[:, 1] if len(self.classes_) == 2 else self.scores

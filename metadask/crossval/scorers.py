"""`scoring=`: scikit-learn's own scorers, applied to predictions that were already made."""

import copy
import inspect
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer, get_scorer_names, roc_auc_score
from sklearn.utils.metaestimators import available_if

from metadask.classifiers import Predictions
from metadask.common.errors import MetadaskError
from metadask.common.identity import identify, identify_as
from metadask.common.names import as_list, unknown_name

Scorer = Callable[..., float]

_SHORT_NAMES = {"auc": "roc_auc", "mcc": "matthews_corrcoef"}

# These take the last of two labels for the positive one, and have no parameter for it.
_RATIOS = [
    get_scorer(name)._score_func for name in get_scorer_names() if "likelihood_ratio" in name
]

# Metrics refuse infinity, which is the decision value of a class absent from training.
_LARGEST_DECISION = 1e30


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


def is_listed(name: str) -> bool:
    return name in {*_SHORT_NAMES, *get_scorer_names()}


def takes_positive(scorer: Scorer) -> bool:
    """Whether it is about one of two classes, and leaves open which."""
    metric, given = getattr(scorer, "_score_func", None), getattr(scorer, "_kwargs", {})
    is_open = "pos_label" not in given and given.get("average", "binary") == "binary"
    return metric is not None and is_open and "pos_label" in inspect.signature(metric).parameters


def is_ratio(scorer: Scorer) -> bool:
    return getattr(scorer, "_score_func", None) in _RATIOS


def takes_decisions(scorer: Scorer) -> bool:
    """A plain function may ask for anything."""
    return "decision_function" in getattr(scorer, "_response_method", "decision_function")


def identify_scorer(name: str, scorer: Scorer) -> Any:
    """One of scikit-learn's list is known by its name there, whatever its version makes of it."""
    if not type(scorer).__module__.startswith("sklearn."):
        return identify(scorer)
    by_name = is_listed(name) and not is_users_own(scorer) and repr(scorer) == repr(_scorer(name))
    return identify_as(repr(scorer), name if by_name else scorer)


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
    positives: Mapping[str, Any] | None = None,
) -> tuple[np.ndarray, list[str]]:
    """Each scorer's value or NaN, and the reason for each NaN.

    `y` are codes of `classes`. `positives` has the positive label for some scorers, by name.
    """
    # Of two classes both count, as a test fold may lack the positive one.
    whole = _Replay(predictions, np.arange(len(classes)), classes, probabilities)
    is_whole = len(classes) == 2 or len(present := np.unique(y)) == len(classes)
    narrowed = whole if is_whole else _Replay(predictions, present, classes, probabilities)
    values, reasons = np.full(len(scorers), np.nan), []
    for position, (name, scorer) in enumerate(scorers.items()):
        named = getattr(scorer, "_kwargs", {}).get("labels")
        replay = whole if named is not None and len(named) == len(classes) else narrowed
        try:
            with warnings.catch_warnings(action="ignore"):
                values[position] = _score(scorer, replay, classes[y], (positives or {}).get(name))
        except (ValueError, AttributeError) as error:
            why = str(error).replace(_Replay.__name__, "the classifier")
            reasons.append(f"the scorer {name} does not apply: {why}")
            continue
        if np.isnan(values[position]):
            reasons.append(f"the scorer {name} is undefined for these rows")
    return values, reasons


def _score(scorer: Any, replay: "_Replay", labels: np.ndarray, positive: Any) -> float:
    metric, given = getattr(scorer, "_score_func", scorer), getattr(scorer, "_kwargs", {})
    is_auc = metric is roc_auc_score and metric is not scorer and not given
    if is_auc and len(replay.classes_) > 2:
        # Each class against the rest. Unlike "roc_auc_ovr", this takes decision values too.
        scores = replay.decisions if replay.shares is None else replay.predict_proba(None)
        return scorer._sign * roc_auc_score(labels[:, None] == replay.classes_, scores)
    if positive is not None and takes_positive(scorer):
        scorer = copy.copy(scorer)
        scorer._kwargs = given | {"pos_label": positive}
    elif positive is not None and is_ratio(scorer) and positive == replay.classes_[0]:
        return scorer._sign * metric(labels == positive, replay.labels == positive)
    return scorer(replay, np.empty((len(labels), 1)), labels)


class _Replay(ClassifierMixin, BaseEstimator):
    """A classifier that answers with recorded predictions, over the `classes` at some `codes`.

    It has the kinds of score that were recorded, so a scorer chooses as it would of the estimator.
    """

    def __init__(
        self, predictions: Predictions, codes: np.ndarray, classes: np.ndarray, probabilities: bool
    ) -> None:
        codes = codes[np.argsort(classes[codes])]
        self.labels, self.classes_ = classes[predictions.labels], classes[codes]

        def columns(known: Any, absent: float) -> np.ndarray:
            scores = np.full((len(known), len(classes)), absent)
            scores[:, : known.shape[1]] = known.clip(-_LARGEST_DECISION, _LARGEST_DECISION)
            return scores[:, codes]

        decisions = predictions.decisions if probabilities else predictions.scores
        if probabilities and decisions is not None:
            # One column of several is no margin between the two classes that are left.
            is_unusable = np.isnan(decisions).any() or len(codes) == 2 < len(classes)
            decisions = None if is_unusable else decisions
        self.shares: Any = columns(predictions.scores, 0.0) if probabilities else None
        self.decisions: Any = None if decisions is None else columns(decisions, -_LARGEST_DECISION)

    def predict(self, X: Any) -> np.ndarray:
        return self.labels

    @available_if(lambda self: self.shares is not None)
    def predict_proba(self, X: Any) -> np.ndarray:
        totals = self.shares.sum(axis=1, keepdims=True)
        if np.allclose(totals, 1):
            return self.shares
        return np.where(totals > 0, self.shares / totals, 1 / len(self.classes_))

    @available_if(lambda self: self.decisions is not None)
    def decision_function(self, X: Any) -> np.ndarray:
        return self.decisions[:, 1] if len(self.classes_) == 2 else self.decisions

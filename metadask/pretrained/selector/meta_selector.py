"""`MetaSelector`: the shipped selector as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.common.folds import assign_folds
from metadask.common.threads import one_thread
from metadask.crossval import METRICS, full_pipeline
from metadask.crossval.adaptor import NO_SCORES, PROBABILITIES, class_scores, score_kind
from metadask.ensemble.blend import as_probabilities
from metadask.pretrained.selector.candidates import resolve_candidates
from metadask.pretrained.selector.cross_validation import CrossValidated, cross_validate
from metadask.pretrained.selector.network import SelectorNetwork, shipped_network
from metadask.pretrained.selector.ranking import Ranking
from metadask.pretrained.selector.scope import check_size, repeats_for, trust_for
from metadask.tables import Rows
from metadask.tables.checked import RawTableClassifier, TrainingTable, seed_of
from metadask.tables.columns import as_frame
from metadask.tables.in_memory import already_reported


class MetaSelector(RawTableClassifier, BaseEstimator):
    """Rank classifiers on a small table, better than cross-validation does, and fit the first.

    Parameters
    ----------
    candidates : list or dict of names and estimators, optional
        ``"default"`` among them stands for all the default candidates.
    metric : "error" or "balanced_error"
    folds : int
    repeats : int, optional
        By default 5, and fewer above 500 rows.
    preprocess : "auto" or None
        None hands the raw table to your own pipelines.
    model : path, optional
        A file from ``metadask train selector``, to use instead of the shipped one.
    random_state : int, optional
        For the folds, and for estimators whose own is left open.

    Attributes
    ----------
    ranking_ : pandas.DataFrame
        By candidate, the best first: `cv_error`; `expected_regret`, its expected excess over the
        true error of the best candidate; `expected_error` on new rows, with the 95% interval
        `error_low` to `error_high`; and `beats_cv`, the chance that it is better than `cv_name_`.
        Candidates that failed come last, with NaN.
    best_name_, best_estimator_ : the first candidate, and that candidate fitted to all rows
    cv_name_ : str
        What plain cross-validation would have chosen.
    candidates_ : dict
        Unfitted estimators by name, which accept the same `X`.
    trust_ : float
        The weight of the trained selector against plain CV. Below 1 outside its range.
    cautions_ : list
        Reasons to doubt the estimates, such as repeated subjects. Each was given as a warning.
    classes_, n_features_in_, feature_names_in_ : as in scikit-learn
    """

    def __init__(
        self,
        candidates: Any = None,
        *,
        metric: str = "error",
        folds: int = 10,
        repeats: int | None = None,
        preprocess: str | None = "auto",
        model: Any = None,
        random_state: Any = None,
    ) -> None:
        self.candidates = candidates
        self.metric = metric
        self.folds = folds
        self.repeats = repeats
        self.preprocess = preprocess
        self.model = model
        self.random_state = random_state

    @one_thread()
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay on one side of every fold."""
        metric = one_of("metric", self.metric, METRICS)
        preprocess = self.preprocess is not None and bool(
            one_of("preprocess", self.preprocess, ["auto"])
        )
        seed = seed_of(self.random_state)
        candidates = resolve_candidates(self.candidates, metric, seed)
        network = shipped_network() if self.model is None else SelectorNetwork.load(self.model)
        table = TrainingTable.of_any_size(X, y, groups, guarded=True)
        train, codes = _rows_of(table, X), table.groups
        folds = self._folds(train, codes, seed)
        found = cross_validate(
            train, folds, candidates, metric=metric, preprocess=preprocess, seed=seed
        )
        _report_failures(found, len(candidates))
        self.trust_ = trust_for(
            len(train), train.raw.shape[1], len(train.classes), found.panel_is_whole
        )
        n_independent = len(train) if codes is None else codes.max() + 1
        self._rank(network, found, list(candidates), n_independent)
        self.candidates_ = {
            name: full_pipeline(estimator, preprocess=preprocess)
            for name, estimator in candidates.items()
        }
        self._refit(table)
        self.cautions_ = table.cautions
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = self._aligned(X)
        return self.best_estimator_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The pick's probabilities; else a softmax of its decision values; else 0 and 1."""
        X = self._aligned(X)
        kind = score_kind(self.best_estimator_)
        if kind == NO_SCORES:
            return (self.predict(X)[:, None] == self.classes_).astype(np.float64)
        return as_probabilities(class_scores(self.best_estimator_, X), kind == PROBABILITIES)

    def _folds(self, train: Rows, groups: np.ndarray | None, seed: int) -> np.ndarray:
        repeats = repeats_for(len(train)) if self.repeats is None else self.repeats
        repeats = whole_number("repeats", repeats, least=1, most=100)
        check_size(len(train), len(train.classes), repeats)
        n_folds = whole_number("folds", self.folds, least=2)
        return assign_folds(train.codes, n_folds, range(repeats), seed, groups)

    def _rank(
        self, network: SelectorNetwork, found: CrossValidated, names: list[str], n_independent: int
    ) -> None:
        cv_error, own, context, likeness = found.features
        outputs = network.outputs(own[None], context[None])[0]
        ranked = Ranking(cv_error, outputs, likeness, n_independent, self.trust_)
        working = [name for name in names if name not in found.failures]
        ranking = ranked.table().set_axis(working).reindex(names).rename_axis("classifier")
        self.ranking_ = ranking.sort_values("expected_regret", kind="stable")
        self.best_name_, self.cv_name_ = working[ranked.pick], working[ranked.cv_pick]

    def _refit(self, table: TrainingTable) -> None:
        with already_reported():
            best = clone(self.candidates_[self.best_name_])
            self.best_estimator_ = best.fit(table.X, table.classes[table.y])
        self._remember(table)


def _rows_of(table: TrainingTable, X: Any) -> Rows:
    raw = X if isinstance(X, np.ndarray) else as_frame(X)
    return Rows(lambda: raw, table.y, table.classes, lambda: table.coded)


def _report_failures(found: CrossValidated, n_candidates: int) -> None:
    causes = "".join(
        f"\n  {name}: {type(error).__name__}: {error}" for name, error in found.failures.items()
    )
    if len(found.failures) == n_candidates:
        cause = next(iter(found.failures.values()))
        raise MetadaskError(f"Every candidate failed on this table:{causes}") from cause
    if causes:
        warn(f"These candidates failed, and are not ranked:{causes}")

"""`MetaSelector`: the shipped selector as a scikit-learn classifier."""

import math
from functools import partial
from html import escape
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.common.folds import assign_folds
from metadask.common.model_files import kind_of
from metadask.common.notebook import html_card
from metadask.common.threads import one_thread
from metadask.crossval import full_pipeline
from metadask.crossval.adaptor import NO_SCORES, PROBABILITIES, class_scores, score_kind
from metadask.ensemble.blend import as_probabilities
from metadask.ensemble.members.member_set import folds_for
from metadask.pretrained.meta_model import MetaModel
from metadask.pretrained.pooling.validated import rows_of
from metadask.pretrained.release_1 import selector as release_1
from metadask.pretrained.scope import Size, trust_for
from metadask.pretrained.selector.candidates import resolve_candidates
from metadask.pretrained.selector.cross_validation import CrossValidated, cross_validate
from metadask.pretrained.selector.losses import ERROR_RATES, METRICS
from metadask.pretrained.selector.network import SelectorNetwork
from metadask.pretrained.selector.ranking import Ranking
from metadask.tables.checked import RawTableClassifier, TrainingTable, seed_of
from metadask.tables.in_memory import already_reported

_FAILING = {"a size at which some of the default candidates fail": math.inf}


class MetaSelector(RawTableClassifier, BaseEstimator):
    """Rank classifiers on a small table, better than cross-validation does, and fit the first.

    Parameters
    ----------
    candidates : list or dict of names and estimators, optional
        ``"default"`` among them stands for all the default candidates.
    metric : "error", "balanced_error", "roc_auc" or "log_loss"
        The "errors" in `ranking_` are this loss: one minus the AUC for "roc_auc", and the log
        loss of calibrated probabilities for "log_loss".
    folds : int, optional
        By default 10, and 5 above 500 rows.
    repeats : int, optional
        By default 1.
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

    Notes
    -----
    The default candidates are:

    - ``logistic``, ``lda``, ``qda``, ``naive_bayes``, ``knn``, ``kernel_ridge``, ``random_forest``
      and ``extra_trees``, with the built-in defaults.
    - ``linear_svm`` with C = 0.3, and ``rbf_svm`` with C = 3.
    - ``bagged_trees``, a forest of 50 trees that tries 60% of the features at each split.
    - ``linear_blend``, the mean probabilities of ``logistic``, ``linear_svm`` and ``lda``.
    - ``tree_blend``, those of the three forests.
    - ``blend``, those of ``logistic``, ``lda``, ``rbf_svm`` and the three forests.
    - ``kernel_blend``, those of ``kernel_ridge`` and ``tree_blend``.

    For balanced error, each but ``knn`` divides its probabilities by the class shares.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = md.MetaSelector(["lda", "stump"], random_state=0).fit(X[::3], y[::3])
    >>> model.best_name_
    'lda'
    >>> model.predict(X[1::50]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self,
        candidates: Any = None,
        *,
        metric: str = "error",
        folds: int | None = None,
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
        is_old = kind_of(self.model) == release_1.KIND
        metric = one_of("metric", self.metric, ERROR_RATES if is_old else METRICS)
        preprocess = self.preprocess is not None and bool(
            one_of("preprocess", self.preprocess, ["auto"])
        )
        seed = seed_of(self.random_state)
        candidates = resolve_candidates(self.candidates, metric, seed)
        if is_old:
            network = release_1.load_network(self.model)
            validate = partial(release_1.cross_validate, seed=seed)
        else:
            weights = MetaModel.load(self.model, "selector")
            network, validate = weights.selector, partial(cross_validate, weights.pooling)
        table = TrainingTable.of_any_size(X, y, groups, guarded=True)
        size = Size.of(table)
        folds = self._folds(table, size, seed, is_old)
        found = validate(rows_of(table), folds, candidates, metric=metric, preprocess=preprocess)
        _report_failures(found, len(candidates))
        excesses = size.excesses(release_1.MOST_ROWS) if is_old else size.excesses()
        self.trust_ = trust_for(excesses if found.panel_is_whole else _FAILING)
        n_independent = size.n_rows if table.groups is None else table.groups.max() + 1
        self._rank(network, found, list(candidates), n_independent)
        self.calibration_ = found.calibration(self.best_name_) if found.calibration else None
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
        """The pick's scores as calibrated probabilities.

        With ``metric="error"`` they keep its order of the classes. Otherwise they may not.
        """
        X = self._aligned(X)
        kind = score_kind(self.best_estimator_)
        if kind == NO_SCORES:
            scores = (self.predict(X)[:, None] == self.classes_).astype(np.float64)
        else:
            scores = class_scores(self.best_estimator_, X)
        if self.calibration_ is None:
            return as_probabilities(scores, kind in (NO_SCORES, PROBABILITIES))
        return self.calibration_.probabilities(scores[None])

    def _repr_html_(self) -> str:
        if not hasattr(self, "ranking_"):
            return f"<pre>{escape(repr(self))}</pre>"
        note = f"Plain cross-validation picks {self.cv_name_}."
        return html_card(f"MetaSelector picks {self.best_name_}", self.ranking_.round(3), [note])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _folds(self, table: TrainingTable, size: Size, seed: int, is_old: bool) -> np.ndarray:
        usual_folds, usual_repeats = folds_for(size.n_rows), 1
        if is_old:
            usual_folds, usual_repeats = release_1.FOLDS, release_1.repeats_for(size.n_rows)
        repeats = usual_repeats if self.repeats is None else self.repeats
        repeats = whole_number("repeats", repeats, least=1, most=100)
        size.check(repeats)
        n_folds = whole_number("folds", usual_folds if self.folds is None else self.folds, least=2)
        return assign_folds(table.y, n_folds, range(repeats), seed, table.groups)

    def _rank(
        self, network: SelectorNetwork, found: CrossValidated, names: list[str], n_independent: int
    ) -> None:
        cv_error, own, context, likeness = found.features
        outputs = network.outputs(own[None], context[None])[0]
        ranked = Ranking(cv_error, outputs, likeness, n_independent, self.trust_, self.metric)
        working = [name for name in names if name not in found.failures]
        ranking = ranked.table().set_axis(working).reindex(names).rename_axis("classifier")
        self.ranking_ = ranking.sort_values("expected_regret", kind="stable")
        self.best_name_, self.cv_name_ = working[ranked.pick], working[ranked.cv_pick]

    def _refit(self, table: TrainingTable) -> None:
        with already_reported():
            best = clone(self.candidates_[self.best_name_])
            self.best_estimator_ = best.fit(table.X, table.classes[table.y])
        self._remember(table)


def _report_failures(found: CrossValidated, n_candidates: int) -> None:
    causes = "".join(
        f"\n  {name}: {type(error).__name__}: {error}" for name, error in found.failures.items()
    )
    if len(found.failures) == n_candidates:
        cause = next(iter(found.failures.values()))
        raise MetadaskError(f"Every candidate failed on this table:{causes}") from cause
    if causes:
        warn(f"These candidates failed, and are not ranked:{causes}")

"""`MetaEnsemble`: the pooled members as a scikit-learn classifier."""

from html import escape
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from metadask.common.checks import whole_number
from metadask.common.names import as_list
from metadask.common.threads import one_thread
from metadask.pretrained.meta_ensemble.decision import Preferences, checked_share
from metadask.pretrained.meta_ensemble.fitted import FittedEnsemble
from metadask.pretrained.meta_ensemble.formula import Formula
from metadask.pretrained.meta_ensemble.saved import read_ensemble, write_ensemble
from metadask.pretrained.meta_ensemble.sets import prediction_sets
from metadask.pretrained.meta_ensemble.signal import Signal
from metadask.pretrained.pooling.own_classifiers import in_form_of
from metadask.pretrained.pooling.pooled import PooledEnsemble
from metadask.tables.checked import RawTableClassifier, TrainingTable, seed_of, take
from metadask.tables.columns import as_frame
from metadask.tables.in_memory import already_reported


class MetaEnsemble(RawTableClassifier, BaseEstimator):
    """A classifier for a small table, with probabilities that hold and estimates of its own skill.

    It pools many unlike classifiers, by weights and a calibration learned on other tables.

    Parameters
    ----------
    candidates : list or dict of names and estimators, optional
        To pool in place of the members. ``"default"`` among them stands for all the members.
        A `Pipeline`, or a search over one, gets the table as it is. Any other is preprocessed.
    metric : "error", "balanced_error", "roc_auc", "log_loss" or "brier"
        With "balanced_error", `predict` treats all classes as equally common. With the others it
        gives the likeliest class. The probabilities are the same for all.
    positive : label, optional
        Of two classes. By default the label 1 or True, and else the rarer class.
    sensitivity : float, optional
        The share of new rows of the positive class that `predict` should find.
    costs : dict or matrix, optional
        ``{class: the cost of getting one of its rows wrong}``, which is 1 for a class left out,
        or ``[true class, predicted class]``. `predict` then minimises the expected cost.
    model : path, optional
        A pooling from ``metadask train``, to use instead of the shipped one.
    random_state : int, optional

    Attributes
    ----------
    weights_ : pandas.Series
        By member.
    estimates_ : pandas.DataFrame
        By metric, the `estimate` for new rows and its 95% interval, `low` to `high`.
    out_of_fold_proba_, out_of_fold_prediction_ : ndarray
        For each training row, from members that saw neither it nor its group.
    positive_, threshold_ : label and float, or None with more than two classes
        `predict` gives `positive_` where its probability reaches `threshold_`.
    cautions_ : list
        Reasons to doubt the estimates, such as repeated subjects. `fit` gave each as a warning.
    holds_training_rows : bool
        Always true, of this object and of the file that `save` writes.
    classes_, n_features_in_, feature_names_in_ : as in scikit-learn

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = md.MetaEnsemble(random_state=0).fit(X[::3], y[::3])
    >>> model.predict(X[1::50]).tolist()
    [0, 1, 2]
    >>> model.estimates_.columns.tolist()
    ['estimate', 'low', 'high']
    >>> model.assess(X).columns.tolist()
    ['prediction', 'correct_proba', 'unusual']
    """

    holds_training_rows = True

    def __init__(
        self,
        candidates: Any = None,
        *,
        metric: str = "error",
        positive: Any = None,
        sensitivity: float | None = None,
        costs: Any = None,
        model: Any = None,
        random_state: Any = None,
    ) -> None:
        self.candidates = candidates
        self.metric = metric
        self.positive = positive
        self.sensitivity = sensitivity
        self.costs = costs
        self.model = model
        self.random_state = random_state

    @one_thread()
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups` count as one unit, in every fold and interval."""
        seed = seed_of(self.random_state)
        table = TrainingTable.of(X, y, groups, guarded=True)
        wanted = Preferences.of(table, self.metric, self.positive, self.sensitivity, self.costs)
        pooled = PooledEnsemble(table, seed, self.candidates, self.model)
        return self._adopt(FittedEnsemble(table, pooled, wanted, seed))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, unless `metric`, `sensitivity` or `costs` asks for another rule."""
        probabilities = self.predict_proba(X)
        return self.classes_[self._fitted.rule.codes(probabilities)]

    @one_thread()
    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated, whatever the metric or the threshold."""
        X = self._aligned(X)
        return self._fitted.pooled.probabilities(X)

    @one_thread()
    def predict_set(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Booleans, ``[row, class]``, that mark the true class in at least `coverage` of new rows.

        It marks the likeliest class, and every class above a floor that the out-of-fold rows set
        (cross-conformal prediction). The coverage is an average over rows, so a rare class may get
        less. It marks every class if the rows are too few to promise the coverage, and in a row
        with a value far outside its column's range, of which the training rows say nothing.
        """
        coverage = checked_share("coverage", coverage)
        X, fitted = self._aligned(X), self._fitted
        sets = prediction_sets(fitted.pooled.probabilities(X), fitted.validation, coverage)
        with already_reported():
            sets[fitted.novelty.wild_cells(self.columns_.code(X)).any(axis=1)] = True
        return sets

    @one_thread()
    def assess(self, X: Any) -> pd.DataFrame:
        """By row: the `prediction`, its chance of being right, and whether the row is `unusual`.

        A row is unusual if a value lies far outside its column's range, if it has more new
        categories or gaps than training rows have, or if it is far from every training row. Such a
        value may be a mistake, and cannot raise `correct_proba`.
        """
        index, X = X.index if isinstance(X, pd.DataFrame) else None, self._aligned(X)
        fitted = self._fitted
        probabilities = fitted.pooled.probabilities(X)
        codes = fitted.rule.codes(probabilities)
        with already_reported():
            coded = self.columns_.code(X)
            wild = fitted.novelty.wild_cells(coded)
            if len(rows := np.flatnonzero(wild.any(axis=1))):
                tamed = in_form_of(X, as_frame(take(X, rows)).mask(wild[rows]))
                without = fitted.pooled.probabilities(tamed)
                probabilities[rows] = np.minimum(probabilities[rows], without)
        columns = {
            "prediction": self.classes_[codes],
            "correct_proba": probabilities[np.arange(len(codes)), codes],
            "unusual": fitted.novelty.unusual(coded),
        }
        return pd.DataFrame(columns, index=index)

    def signal(self) -> Signal:
        """Whether the columns say anything about the class: `found`, and its `p_value`.

        It permutes the labels 999 times, and looks at single columns, products of two, and two
        kernels, on at most 500 rows. It also tests the ensemble's out-of-fold AUC. The p-value
        allows for all these tries. A signal may be real and still too weak to predict from, so
        read `estimates_` too.
        """
        check_is_fitted(self)
        return self._fitted.signal

    def importance(self) -> pd.DataFrame:
        """By original column, the highest first: `importance`, and its interval `low` to `high`.

        It is how far the probability of a held-out row's true class falls when the column is
        shuffled, for a forest and a logistic regression that stand in for the members. A column
        clearly matters if `low` is above 0. Columns that repeat each other share their importance.

        It is measured on at most 2,000 rows, whatever the candidates are. Of many useless columns,
        a few will seem to matter by chance.
        """
        check_is_fitted(self)
        return self._fitted.importance.copy()

    def forecast(self, n_rows: Any) -> pd.DataFrame:
        """The `error` to expect, `low` to `high`, from training on each total number of rows.

        The error falls towards a floor, as a fixed power of the number of rows. A model trained on
        other tables reads that floor from the table's own learning curve. It was trained on steps
        of up to ten times the rows, among 12 to 200 rows, and with no threshold. Anything beyond
        that is an extrapolation.
        """
        check_is_fitted(self)
        sizes = [whole_number("n_rows", each, least=2, most=10**9) for each in as_list(n_rows)]
        return self._fitted.forecast(np.array(sizes, np.int64))

    def formula(self) -> Formula:
        """The best linear model in the columns' own units, and what it costs in accuracy.

        It is the best of several logistic regressions, with up to 300 terms. A category with under
        three rows gets no term, so the formula can be shared where the table cannot.
        """
        check_is_fitted(self)
        return self._fitted.formula

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file for `metadask.load_model`. It holds the training rows, and no code.

        The rows are there because loading fits the members again. The file also keeps the members'
        version, their weights, the threshold and `cautions_`, so new shipped weights do not change
        its predictions. A model with estimators of your own cannot be saved as data, and is
        refused.
        """
        check_is_fitted(self)
        write_ensemble(path, self._fitted, self._fitted_options)

    def _adopt(self, fitted: FittedEnsemble) -> Self:
        self._fitted, rule, classes = fitted, fitted.rule, fitted.table.classes
        self._fitted_options = self.get_params(deep=False)
        self._remember(fitted.table)
        self.weights_ = fitted.pooled.weights.copy()
        self.estimates_ = fitted.estimates.copy()
        self.out_of_fold_proba_ = fitted.validation.probabilities.copy()
        self.out_of_fold_prediction_ = classes[rule.codes(self.out_of_fold_proba_)]
        self.positive_ = None if rule.positive is None else classes.tolist()[rule.positive]
        self.threshold_ = rule.threshold
        self.cautions_ = fitted.table.cautions
        return self

    def _repr_html_(self) -> str:
        heading = f"<pre>{escape(repr(self))}</pre>"
        if not hasattr(self, "estimates_"):
            return heading
        about = f"Fitted to {len(self.out_of_fold_proba_):,} rows."
        if self.positive_ is not None:
            least = f"{self.threshold_:.3g}"
            about += f" It predicts {self.positive_!r} if the chance of that is at least {least}."
        table = self.estimates_.to_html(float_format="{:.3f}".format, index_names=False)
        return f"{heading}<p>{escape(about)} On new rows, with 95% intervals:</p>{table}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


@one_thread()
def load_ensemble(path: str | PathLike[str]) -> MetaEnsemble:
    fitted, options = read_ensemble(path)
    return MetaEnsemble(**options)._adopt(fitted)

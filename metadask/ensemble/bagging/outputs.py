"""The space that the members of an ensemble span, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from metadask.classifiers import RandomForest, TreeModel
from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.crossval import resolve_estimator
from metadask.ensemble.bagging.members import (
    MOST_MEMBERS,
    Member,
    Outputs,
    as_features,
    bootstraps,
    require_room,
    tree_outputs,
)
from metadask.tables import Rows
from metadask.tables.checked import class_codes

_FOREIGN_FORESTS = (RandomForestClassifier, ExtraTreesClassifier)


class EnsembleOutputs(TransformerMixin, BaseEstimator):
    """Replace each row by what the members of an ensemble say about it.

    With two classes each member gives one column, and with more a column for each class.

    Parameters
    ----------
    estimator : a classifier's name, a classifier, or a list of them
        Each tree of a random forest or of extra trees, ours or scikit-learn's, is a member. Any
        other classifier is one member.
    output : "labels" or "confidences"
        Labels are given as 0 and 1.
    n_bootstraps : int, optional
        Train so many copies of each classifier on bootstrap samples.
    random_state : int
        Seeds the bootstraps, and classifiers whose own `random_state` is None.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> outputs = md.EnsembleOutputs("stump", n_bootstraps=4)
    >>> outputs.fit_transform(X, y).shape  # four members times three classes
    (150, 12)
    """

    def __init__(
        self,
        estimator: Any = "random_forest",
        *,
        output: str = "labels",
        n_bootstraps: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.output = output
        self.n_bootstraps = n_bootstraps
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        estimators = checked_estimators(self)
        X = validate_data(self, X, dtype=np.float64, order="C")
        classes, codes = class_codes(column_or_1d(y, warn=True), len(X), one_class=True)
        train = Rows(lambda: X, codes, classes)
        self.classes_, self.members_ = train.classes, []
        for estimator in estimators:
            if self.n_bootstraps is None:
                self.members_.append(Member(estimator, train))
            else:
                drawn = bootstraps(estimator, train, self.n_bootstraps, self.random_state)
                self.members_ += [Member(*pair) for pair in drawn]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, order="F", reset=False)
        require_room(len(X), count_members(self), len(self.classes_))
        rows = Rows.of(X, np.zeros(len(X)))
        outputs = Outputs.joined([_member_outputs(member, rows) for member in self.members_])
        return as_features(outputs.votes if self.output == "labels" else outputs.confidences)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as "member3=ill" for the columns that `transform` gives."""
        check_is_fitted(self)
        if input_features is not None:
            # Only for its checks, which are scikit-learn's convention.
            OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        classes = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        members = range(count_members(self))
        return np.array([f"member{m}={label}" for m in members for label in classes], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def checked_estimators(ensemble: EnsembleOutputs) -> list[Any]:
    """The unfitted classifiers. Raises for any bad parameter."""
    one_of("output", ensemble.output, ("labels", "confidences"))
    if ensemble.n_bootstraps is not None:
        whole_number("n_bootstraps", ensemble.n_bootstraps, least=1, most=MOST_MEMBERS)
    seed = whole_number("random_state", ensemble.random_state, least=0)
    specs = ensemble.estimator
    listed = specs if isinstance(specs, list | tuple) else [specs]
    if not listed:
        raise MetadaskError("Give at least one classifier.")
    return [resolve_estimator(spec, seed) for spec in listed]


def count_members(ensemble: EnsembleOutputs) -> int:
    forests = (RandomForest, *_FOREIGN_FORESTS)
    sizes = [e.n_estimators if isinstance(e, forests) else 1 for e in checked_estimators(ensemble)]
    return int(sum(sizes) * (ensemble.n_bootstraps or 1))


def _member_outputs(member: Member, rows: Rows) -> Outputs:
    """The member's outputs, or those of its trees if it is a forest."""
    if isinstance(member.model, TreeModel):
        return tree_outputs(member.model, np.asarray(rows.matrix))
    fitted: Any = getattr(member.model, "estimator", None)
    if isinstance(fitted, _FOREIGN_FORESTS):
        shares = np.stack([tree.predict_proba(rows.raw) for tree in fitted.estimators_], axis=1)
        return Outputs(shares.argmax(axis=2), shares)
    return member.outputs(rows)

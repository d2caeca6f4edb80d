"""What the three estimators share: an ensemble, the meta-model and users' classifiers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from metadask.common.errors import MetadaskError, warn
from metadask.crossval import full_pipeline, named_estimators, resolve_estimator
from metadask.crossval.adaptor import Answers, OrdinaryModel, answers_of
from metadask.ensemble.calibrated import CalibratedEnsemble
from metadask.ensemble.reliability import Reliability
from metadask.pretrained.assessor.network import as_matrix, load_network
from metadask.tables.checked import RawTableMixin, TrainingTable, indexable, seed_of, take
from metadask.tables.columns import as_frame


class AssessedClassifier(RawTableMixin, ClassifierMixin, BaseEstimator):
    model: Any

    def _fit_all(self, table: TrainingTable, specs: Mapping[str, Any], seed: int) -> list[Any]:
        """Fit and cross-validate the classifiers, and give them back fitted."""
        estimators, network = named_estimators(specs, seed), load_network(self.model)
        fitted = [_fitted(estimators[n], isinstance(specs[n], str), table) for n in specs]
        ensemble = CalibratedEnsemble(table.coded, table.y, seed, table.groups)
        self.records_ = [
            _record(*pair, table, ensemble) for pair in zip(specs, fitted, strict=True)
        ]
        self.ensemble_, self.network_ = ensemble, network
        self.classes_, self.columns_ = table.classes, table.columns
        self._set_features_in(len(table.columns.kinds), table.columns.names)
        return fitted

    def _aligned(self, X: Any) -> Any:
        """`X` with the training columns, and in its own type if it has just those."""
        check_is_fitted(self)
        frame = as_frame(X)
        matched = self.columns_.matched(frame, type(self).__name__)
        return indexable(X) if matched is frame else matched

    def _assess(self, fitted: list[Any], X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Class codes and their chances, as ``[point, classifier]``, for aligned rows."""
        answers = [answers_of(estimator, X, self.classes_) for estimator in fitted]
        points, chances = self.columns_.code(X), np.empty((np.shape(X)[0], len(fitted)))
        for tile in self.ensemble_.tiles(len(chances)):
            view = self.ensemble_.view(points.take(np.arange(len(chances))[tile]))
            for place, (record, each) in enumerate(zip(self.records_, answers, strict=True)):
                evidence = as_matrix(record.evidence(view, each.take(tile)))
                chances[tile, place] = self.network_.chances(evidence)
        return np.array([each.labels for each in answers]).T, chances


def _gives_probabilities(wrapper: "SingleAssessedClassifier") -> bool:
    spec = wrapper.estimator
    return hasattr(resolve_estimator(spec, 0) if isinstance(spec, str) else spec, "predict_proba")


class SingleAssessedClassifier(AssessedClassifier):
    estimator: Any
    random_state: Any

    def _fit_one(self, table: TrainingTable) -> None:
        specs = {"The classifier": self.estimator}
        (self.estimator_,) = self._fit_all(table, specs, seed_of(self.random_state))

    def predict(self, X: Any) -> np.ndarray:
        """The classifier's own labels."""
        X = self._aligned(X)
        return self.estimator_.predict(X)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The classifier's own probabilities."""
        X = self._aligned(X)
        return self.estimator_.predict_proba(X)


def _fitted(estimator: Any, is_named: bool, table: TrainingTable) -> Any:
    """A name is always preprocessed, and an estimator only if it refuses the table as it is."""
    labels = table.classes[table.y]
    is_clean = not (table.coded.levels.any() or np.isnan(table.coded.values).any())
    is_plain = is_clean and "date" not in table.columns.kinds and not sparse.issparse(table.X)
    if is_named:
        return full_pipeline(estimator, preprocess=True).fit(table.X, labels)
    try:
        return clone(estimator).fit(table.X, labels)
    except (ValueError, TypeError) as error:
        refusal = MetadaskError(f"{type(estimator).__name__} could not be fitted: {error}")
        if is_plain:
            raise refusal from error
        try:
            return full_pipeline(estimator, preprocess=True).fit(table.X, labels)
        except (ValueError, TypeError):
            raise refusal from error


def _record(
    name: str, fitted: Any, table: TrainingTable, ensemble: CalibratedEnsemble
) -> Reliability:
    def answer(kept: np.ndarray, held: np.ndarray) -> Answers:
        model = OrdinaryModel(fitted, take(table.X, kept), table.y[kept], table.classes)
        return model.answers(take(table.X, held))

    answers, errors = ensemble.validation.cross_validate(answer)
    if errors:
        warn(
            f"{name} failed in {len(errors)} of the folds that measure its accuracy, so its "
            f"chances rest more on other classifiers. {type(errors[0]).__name__}: {errors[0]}"
        )
    return Reliability(ensemble, answers)

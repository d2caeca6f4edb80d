"""What the three estimators share: an ensemble, the meta-model and users' classifiers."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from metadask.common.errors import MetadaskError, warn
from metadask.crossval import full_pipeline, named_estimators, resolve_estimator
from metadask.crossval.adaptor import Answers, OrdinaryModel, answers_of
from metadask.ensemble.calibrated import CalibratedEnsemble
from metadask.ensemble.reliability import Reliability
from metadask.pretrained.assessor.network import as_matrix, load_network
from metadask.tables.checked import RawTableClassifier, TrainingTable, seed_of, take
from metadask.tables.columns import as_frame, number_block
from metadask.tables.in_memory import already_reported
from metadask.tables.preprocessing.gap_filler import GapFiller


class AssessedClassifier(RawTableClassifier, BaseEstimator):
    model: Any

    def _fit_all(self, table: TrainingTable, specs: Mapping[str, Any], seed: int) -> list[Any]:
        """Fit and cross-validate the classifiers, and give them back fitted."""
        estimators, network = named_estimators(specs, seed), load_network(self.model)
        labels = table.classes[table.y]
        with already_reported():
            fitted = [
                fitted_to(estimators[name], table.X, labels, is_named=isinstance(spec, str))
                for name, spec in specs.items()
            ]
            ensemble = CalibratedEnsemble(table.coded, table.y, seed, table.groups)
            self.records_ = [
                _record(*pair, table, ensemble) for pair in zip(specs, fitted, strict=True)
            ]
        self.gap_filler_ = GapFiller.of(table.columns, table.coded)
        self.ensemble_, self.network_ = ensemble, network
        self._remember(table)
        return fitted

    def _answer(self, method: Callable[[Any], Any], X: Any) -> Any:
        """New rows may have gaps that an estimator never met in training, and cannot take."""
        try:
            return method(X)
        except (ValueError, TypeError):
            if not _is_plain(X):
                filled = self.gap_filler_.transform(X)
                with suppress(ValueError, TypeError):
                    return method(filled)
            raise

    def _assess(self, fitted: list[Any], X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Class codes and their chances, as ``[point, classifier]``, for aligned rows."""
        points, chances = self.columns_.code(X), np.empty((np.shape(X)[0], len(fitted)))
        with already_reported():
            methods = [partial(answers_of, each, classes=self.classes_) for each in fitted]
            answers = [self._answer(method, X) for method in methods]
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
        return self._answer(self.estimator_.predict, X)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The classifier's own probabilities."""
        X = self._aligned(X)
        return self._answer(self.estimator_.predict_proba, X)


def fitted_to(estimator: Any, X: Any, labels: np.ndarray, *, is_named: bool = False) -> Any:
    """A name is always preprocessed. An estimator gets the least that makes it take the table."""
    filled = Pipeline([("preprocess", GapFiller()), ("classifier", estimator)])
    forms = [estimator, filled, full_pipeline(estimator, preprocess=True)]
    errors = []
    for form in forms[2 if is_named else 0 :]:
        try:
            return clone(form).fit(X, labels)
        except (ValueError, TypeError) as error:
            if is_named:
                raise
            errors.append(error)
            if _is_plain(X):
                break
    name = type(estimator).__name__
    raise MetadaskError(f"{name} could not be fitted: {errors[0]}") from errors[0]


def _is_plain(X: Any) -> bool:
    frame = as_frame(X)
    is_numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    return is_numeric and not sparse.issparse(X) and np.isfinite(number_block(frame)).all()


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

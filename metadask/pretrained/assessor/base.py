"""What the three estimators share: a ensemble, the meta-model, and users' classifiers on training_set."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from metadask.common.errors import MetadaskError, warn
from metadask.crossval import full_pipeline, resolve_estimator
from metadask.crossval.answers import Answers, answers_of
from metadask.ensemble.calibrated import CalibratedEnsemble
from metadask.ensemble.reliability import Reliability
from metadask.pretrained.assessor.network import AssessorNetwork, as_matrix, load_network
from metadask.tables import Coded
from metadask.tables.checked import TrainingTable, take


@dataclass(eq=False)
class CorrectnessModel:
    """The chances that some classifiers' answers are right, given their `records`."""

    ensemble: CalibratedEnsemble
    records: list[Reliability]
    network: AssessorNetwork

    def chances(self, points: Coded, answers: list[Answers]) -> np.ndarray:
        """``[point, classifier]``"""
        found = np.empty((len(points.values), len(answers)))
        for tile in self.ensemble.tiles(len(found)):
            view = self.ensemble.view(points.take(np.arange(*tile.indices(len(found)))))
            for place, (record, each) in enumerate(zip(self.records, answers, strict=True)):
                evidence = as_matrix(record.evidence(view, each.take(tile)))
                found[tile, place] = self.network.chances(evidence)
        return found


class AssessedClassifier(ClassifierMixin, BaseEstimator):
    model: Any

    def _fit_all(self, table: TrainingTable, specs: Mapping[str, Any], seed: int) -> list[Any]:
        """Fit and cross-validate the classifiers, and give them back fitted."""
        network = load_network(self.model)
        fitted = [_fitted(spec, table, seed) for spec in specs.values()]
        ensemble = CalibratedEnsemble(table.coded, table.y, seed, table.groups)
        records = [_record(*pair, table, ensemble) for pair in zip(specs, fitted, strict=True)]
        self.correctness_, self.columns_ = (
            CorrectnessModel(ensemble, records, network),
            table.columns,
        )
        self.classes_, self.n_features_in_ = table.classes, len(table.columns.kinds)
        self.__dict__.pop("feature_names_in_", None)
        if table.columns.names is not None:
            self.feature_names_in_ = table.columns.names
        return fitted

    def _aligned(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.columns_.aligned(X, type(self).__name__)

    def _assess(self, fitted: list[Any], X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Class codes and their chances, as ``[point, classifier]``, for aligned rows."""
        answers = [answers_of(estimator, X, self.classes_) for estimator in fitted]
        chances = self.correctness_.chances(self.columns_.code(X), answers)
        return np.array([each.labels for each in answers]).T, chances

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def gives(spec: Any, method: str) -> bool:
    return hasattr(resolve_estimator(spec, 0) if isinstance(spec, str) else spec, method)


def _fitted(spec: Any, table: TrainingTable, seed: int) -> Any:
    """A name is always preprocessed, and an estimator only if it refuses the table as it is."""
    estimator, labels = resolve_estimator(spec, seed), table.classes[table.y]
    is_clean = not (table.coded.levels.any() or np.isnan(table.coded.values).any())
    is_plain = is_clean and "date" not in table.columns.kinds and not sparse.issparse(table.X)
    if isinstance(spec, str):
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
        if len(present := np.unique(table.y[kept])) == 1:
            return Answers.bare(present.repeat(len(held)), len(table.classes))
        refitted = clone(fitted).fit(take(table.X, kept), table.classes[table.y[kept]])
        return answers_of(refitted, take(table.X, held), table.classes)

    answers, errors = ensemble.validation.cross_validate(answer)
    if errors:
        warn(
            f"{name} failed in {len(errors)} of the folds that measure its accuracy, so its "
            f"chances rest more on other classifiers. {type(errors[0]).__name__}: {errors[0]}"
        )
    return Reliability(ensemble, answers)

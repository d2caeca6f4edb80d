"""What the three estimators share: users' classifiers, and a judge of their labels."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from metadask.common.model_files import kind_of
from metadask.crossval.adaptor import answers_of
from metadask.pretrained.assessor.judge import Judge, PooledJudge
from metadask.pretrained.meta_model import MetaModel
from metadask.pretrained.pooling.own_classifiers import asked, fitted_to
from metadask.pretrained.release_1 import assessor as release_1
from metadask.pretrained.selector.candidates import resolve_classifier
from metadask.tables.checked import RawTableClassifier, TrainingTable, seed_of
from metadask.tables.in_memory import already_reported
from metadask.tables.preprocessing.gap_filler import GapFiller


class AssessedClassifier(RawTableClassifier, BaseEstimator):
    model: Any

    def _fit_all(self, table: TrainingTable, specs: Mapping[str, Any], seed: int) -> dict[str, Any]:
        """Fit and cross-validate the classifiers, and give them back fitted."""
        estimators = {name: resolve_classifier(spec, seed) for name, spec in specs.items()}
        make_judge, labels = _judge_for(self.model), table.classes[table.y]
        with already_reported():
            fitted = {
                name: fitted_to(estimators[name], table.X, labels, is_named=isinstance(spec, str))
                for name, spec in specs.items()
            }
            self.judge_ = make_judge(table, fitted, seed)
        self.gap_filler_ = GapFiller.of(table.columns, table.coded)
        self._remember(table)
        return fitted

    def _assess(self, fitted: list[Any], X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Class codes and their chances, as ``[point, classifier]``, for aligned rows."""
        points = self.columns_.code(X)
        with already_reported():
            methods = [partial(answers_of, each, classes=self.classes_) for each in fitted]
            answers = [asked(method, X, self.gap_filler_) for method in methods]
        return np.array([each.labels for each in answers]).T, self.judge_.chances(points, answers)


def _judge_for(model: Any) -> Callable[[TrainingTable, Mapping[str, Any], int], Judge]:
    if kind_of(model) == release_1.KIND:
        return partial(release_1.PanelJudge, release_1.load_network(model))
    return partial(PooledJudge, MetaModel.load(model, "assessor").pooling)


def _gives_probabilities(wrapper: "SingleAssessedClassifier") -> bool:
    spec = wrapper.estimator
    return hasattr(resolve_classifier(spec, 0) if isinstance(spec, str) else spec, "predict_proba")


class SingleAssessedClassifier(AssessedClassifier):
    estimator: Any
    random_state: Any

    def _fit_one(self, table: TrainingTable) -> None:
        specs = {"The classifier": self.estimator}
        (self.estimator_,) = self._fit_all(table, specs, seed_of(self.random_state)).values()

    def predict(self, X: Any) -> np.ndarray:
        """The classifier's own labels."""
        X = self._aligned(X)
        return asked(self.estimator_.predict, X, self.gap_filler_)

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The classifier's own probabilities."""
        X = self._aligned(X)
        return asked(self.estimator_.predict_proba, X, self.gap_filler_)

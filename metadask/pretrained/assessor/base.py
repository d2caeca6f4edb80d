"""What the three estimators share: users' classifiers, and a judge of their labels."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from metadask.common.model_files import kind_of
from metadask.pretrained.assessor.judge import Judge, PooledJudge
from metadask.pretrained.meta_model import MetaModel
from metadask.pretrained.novelty import NoveltyCheck
from metadask.pretrained.pooling.own_classifiers import answers_for, asked, fitted_to
from metadask.pretrained.release_1 import assessor as release_1
from metadask.pretrained.selector.candidates import resolve_classifier
from metadask.tables.checked import RawTableClassifier, TrainingTable, seed_of
from metadask.tables.in_memory import already_reported
from metadask.tables.preprocessing.gap_filler import GapFiller


class Assessment(NamedTuple):
    """Class `codes` and their `chances` by ``[point, classifier]``, and the `unusual` points."""

    codes: np.ndarray
    chances: np.ndarray
    unusual: np.ndarray


class AssessedClassifier(RawTableClassifier, BaseEstimator):
    model: Any

    def _fit_all(self, table: TrainingTable, specs: Mapping[str, Any], seed: int) -> dict[str, Any]:
        """Fit and cross-validate the classifiers, and give them back fitted."""
        estimators = {name: resolve_classifier(spec, seed) for name, spec in specs.items()}
        make_judge, labels = _judge_for(self.model), table.classes[table.y]
        with already_reported():
            fitted = {
                name: fitted_to(estimators[name], table.X, labels, preprocess=isinstance(spec, str))
                for name, spec in specs.items()
            }
            self.judge_ = make_judge(table, fitted, seed)
        self.gap_filler_ = GapFiller.of(table.columns, table.coded)
        self.novelty_ = NoveltyCheck(table.coded, table.groups, seed)
        self._remember(table)
        return fitted

    def _assess(self, fitted: list[Any], X: Any) -> Assessment:
        """Of aligned rows."""
        points = self.columns_.code(X)
        answers = answers_for(fitted, X, self.classes_, self.gap_filler_)
        chances = self.judge_.chances(points, answers, self.novelty_.wild_cells(points))
        codes = np.transpose([each.labels for each in answers])
        return Assessment(codes, chances, self.novelty_.unusual(points))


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

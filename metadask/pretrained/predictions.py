"""All that a saved model of either kind can say of new rows."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError, warn
from metadask.crossval.adaptor import PROBABILITIES, class_scores, score_kind
from metadask.ensemble.blend import as_probabilities
from metadask.pretrained.assessor.point_assessor import PointAssessor
from metadask.pretrained.loading import load_model
from metadask.pretrained.meta_ensemble.estimator import MetaEnsemble
from metadask.pretrained.selector.saved_pipeline import training_table
from metadask.tables.columns import label
from metadask.tables.guards import Caution


class SavedModel:
    """`reader` is for `read_rows`. `assessor` names other weights for a pipeline's chances."""

    def __init__(self, path: str | PathLike[str], assessor: Any = None, seed: int = 0) -> None:
        self.path, self.assessor, self.seed = path, assessor, seed
        self.model = load_model(path)
        self.is_ensemble = isinstance(self.model, MetaEnsemble)
        self.reader = self.model if self.is_ensemble else self.model[0]
        if self.is_ensemble and assessor is not None:
            raise MetadaskError(f"{path} has its own chances, so --model does not apply to it.")

    @property
    def cautions(self) -> list[Caution]:
        """What the guards found in the training table. Only an ensemble's file keeps that."""
        return self.model.cautions_ if self.is_ensemble else []

    def assess(self, X: pd.DataFrame) -> pd.DataFrame:
        """By row: `prediction`, `correct_proba` and `unusual`."""
        if self.is_ensemble:
            return self.model.assess(X)
        table = training_table(self.path)
        assessor = PointAssessor(self.model, model=self.assessor, random_state=self.seed)
        return assessor.fit(table.X, np.asarray(table.y), table.groups).assess(X)

    def predictions(self, X: pd.DataFrame) -> pd.DataFrame:
        """`assess`, with the probability of the prediction and then those of all classes."""
        predicted, classes = self.model.predict(X), self.model.classes_
        if self.is_ensemble:
            probabilities = self.model.predict_proba(X)
        else:
            scores, kind = class_scores(self.model, X), score_kind(self.model)
            probabilities = as_probabilities(scores, kind == PROBABILITIES)
        own = probabilities[np.arange(len(X)), np.searchsorted(classes, predicted)]
        columns = {"prediction": predicted, "prediction_proba": own}
        columns |= {f"proba_{label(c)}": p for c, p in zip(classes, probabilities.T, strict=True)}
        found = pd.DataFrame(columns, X.index)
        try:
            return found.join(self.assess(X).drop(columns="prediction"))
        except MetadaskError as reason:  # A pipeline may be beyond the assessor's limits.
            warn(f"The chances of being right are left out. {reason}")
            return found

    def sets(self, X: pd.DataFrame, coverage: float) -> list[str]:
        """For each row, the classes that cannot be ruled out, with bars between them."""
        if not self.is_ensemble:
            raise MetadaskError("--coverage needs a model from `metadask fit --save`.")
        classes = self.model.classes_
        return ["|".join(map(label, classes[row])) for row in self.model.predict_set(X, coverage)]

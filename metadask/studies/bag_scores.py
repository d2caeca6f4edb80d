"""What scorers get from an ensemble under a combiner, beside its labels."""

from typing import Any

import numpy as np
from scipy.special import softmax

from metadask.classifiers import Predictions
from metadask.crossval import TrainingSet
from metadask.ensemble.bagging.combiners import FIXED, Bag
from metadask.ensemble.bagging.members import Outputs, as_features
from metadask.tables import Rows

# Below the logarithm of any product of confidences but 0.
_LEAST_LOG = -1e20


def combined_scores(bag: Bag, combiner: Any, *, with_decisions: bool) -> Predictions:
    """A trained combiner's own scores, or a fixed one's support as shares of its total."""
    if not isinstance(combiner, str):
        train, test = _as_rows(bag.train, bag.on_train), _as_rows(bag.test, bag.on_test)
        training = TrainingSet(train, preprocess=False, with_decisions=with_decisions)
        found = training.fit(combiner).predict(test, with_scores=True)
        return found._replace(caveat=bag.caveat).with_decisions(found.decisions)
    labels, support = bag.combined(combiner), FIXED[combiner](bag)
    if combiner != "product":
        support = np.where(support.any(axis=1, keepdims=True), support, 1)
        return Predictions(labels, support / support.sum(axis=1, keepdims=True), bag.caveat)
    # This support is a logarithm. Its shares soon round to 0 and 1, and the log odds do not.
    logs = support.clip(min=_LEAST_LOG)
    found = Predictions(labels, softmax(logs, axis=1), bag.caveat)
    return found.with_decisions(logs - logs[:, ::-1] if logs.shape[1] == 2 else None)


def _as_rows(rows: Rows, outputs: Outputs) -> Rows:
    X = as_features(outputs.confidences)
    return Rows(lambda: X, rows.codes, rows.classes)

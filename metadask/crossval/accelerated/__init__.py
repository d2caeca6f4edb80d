"""The compiled route for scikit-learn's own estimators: their answers, without their overhead.

`known` translates an estimator into a chain of learners, which `probe` holds to the installed
scikit-learn. `splits` stacks training subsets into a `batch`, and `model` is the way in.
"""

from metadask.crossval.accelerated.known import Unsupported, translate
from metadask.crossval.accelerated.model import AcceleratedModel, SplitAnswer, predict_splits
from metadask.crossval.accelerated.probe import Disagreement, accelerated, accelerated_if_known
from metadask.crossval.accelerated.splits import SplitRows, as_matrix

__all__ = [
    "AcceleratedModel",
    "Disagreement",
    "SplitAnswer",
    "SplitRows",
    "Unsupported",
    "accelerated",
    "accelerated_if_known",
    "as_matrix",
    "predict_splits",
    "translate",
]

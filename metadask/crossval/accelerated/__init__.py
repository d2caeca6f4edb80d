"""The compiled route for scikit-learn's own estimators: their answers, without their overhead.

`known` translates an estimator into a chain of learners, which `probe` holds to the installed
scikit-learn. `splits` stacks training subsets into a `batch`, and `model` is the way in.

The candidates of a grid share their inner folds, preprocessing steps, ranked neighbours and
distances. A fold is handed back to scikit-learn wherever that might raise, and in these cases:

- a system that is nearly singular, a feature that varies by rounding alone, and principal
  components with no fixed direction;
- a tie between rows of different classes for the last place among the neighbours, which tables of
  categories or counts often have;
- a logistic regression that has not converged within `max_iter` or 100 iterations;
- a search by "roc_auc", "average_precision" or "top_k_accuracy" on more than two classes;
- with ``preprocess=None``, columns that are not float64, int64 or int32;
- more than 2,000 training rows or 100,000 training values, and an SVC of more than 30 classes.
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

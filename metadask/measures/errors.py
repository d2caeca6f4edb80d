"""Error estimates of the built-in classifiers: landmarks, resubstitution and .632 bootstrap.

The classifiers of one group share their folds or resamples, which depend on the seed alone.

Tables are preprocessed anew on each training set, and a study's generated data is used as it is. A
classifier's ties go to the class that appears first.

- ``landmark_NAME`` is the error of one stratified 10-fold cross-validation.
- ``resubstitution_NAME`` is the error on the training rows.
- ``bootstrap632_NAME`` is 0.368 of the resubstitution error, plus 0.632 of the mean, over rows, of
  a row's error in those of 50 bootstraps that leave it out.

Landmarks exist for `nearest_mean`, `1nn`, `lda`, `naive_bayes`, `stump` and `tree`. The other two
groups add `knn`, `fisher`, `qda`, `parzen`, `linear_svm`, `rbf_svm` and `logistic`.

The group "bootstrap" makes 650 fits and is by far the dearest, so name the classifiers that you
need. Its estimate is optimistic for a classifier that fits its training rows exactly, such as `1nn`
and `tree`. The repeated rows of a resample also draw `knn` and `parzen`, which tune themselves,
towards that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metadask import classifiers
from metadask.classifiers.batch import FoldBatch, held_out_rows
from metadask.common.errors import MetadaskError
from metadask.common.folds import assign_folds
from metadask.common.seeds import rng_for, seed_for
from metadask.measures.base import FALLS, SHARE, Measure
from metadask.measures.limits import require_few_rows
from metadask.measures.sample import Sample, Undefined
from metadask.tables import fit_plan, prepare_folds

_LANDMARKS = ("nearest_mean", "1nn", "lda", "naive_bayes", "stump", "tree")
_CANDIDATES = (
    *("nearest_mean", "1nn", "knn", "fisher", "lda", "qda", "parzen", "stump"),
    *("linear_svm", "rbf_svm", "logistic", "naive_bayes", "tree"),
)
_COMPARE_ROWS = {"1nn", "knn", "parzen", "linear_svm", "rbf_svm"}
# A batch holds a preprocessed copy of the table for every fold.
_MOST_BATCHED_CELLS = 1_000_000
_N_FOLDS = 10
_N_RESAMPLES = 50
_OUT_OF_BAG_WEIGHT = 0.632


@dataclass(frozen=True)
class _Estimate:
    """Unlike a partial function, it equals its copy on a worker."""

    method: Callable[[str, Sample], float]
    classifier: str

    def __call__(self, sample: Sample) -> float:
        sample.require_two_classes()
        if self.classifier in _COMPARE_ROWS:
            require_few_rows(sample)
        try:
            return self.method(self.classifier, sample)
        except MetadaskError as limit:
            raise Undefined(f"{self.classifier} refused: {str(limit).rstrip('.')}") from limit


def _landmark(name: str, sample: Sample) -> float:
    if sample.coded.max_width(sample.n_rows) * sample.n_rows > _MOST_BATCHED_CELLS:
        folds = sample.shared(_folds)[0]
        splits = ((np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in set(folds))
        wrong = np.concatenate([_mistakes(sample, name, *split) for split in splits])
    else:
        batch = sample.shared(_batch)
        labels = classifiers.get(name).predict_folds(batch, with_scores=False).labels
        wrong = labels != batch.y[batch.held_out]
    return np.count_nonzero(wrong) / sample.n_rows


def _folds(sample: Sample) -> np.ndarray:
    return assign_folds(sample.codes, _N_FOLDS, range(1), seed_for(sample.seed, "landmarks"))


def _batch(sample: Sample) -> FoldBatch:
    held_out, offsets = held_out_rows(sample.shared(_folds))
    coded = sample.coded
    views = coded.values[None] if sample.is_plain else prepare_folds(coded, held_out, offsets)
    return FoldBatch(views, sample.codes, sample.n_classes, held_out, offsets)


def _resubstitution(name: str, sample: Sample) -> float:
    return sample.shared(_training_error, name)


def _training_error(sample: Sample, name: str) -> float:
    rows = np.arange(sample.n_rows)
    return np.count_nonzero(_mistakes(sample, name, rows, rows)) / sample.n_rows


def _bootstrap632(name: str, sample: Sample) -> float:
    apparent = _resubstitution(name, sample)
    mistakes, times_out = np.zeros((2, sample.n_rows))
    for drawn, left_out in sample.shared(_resamples):
        mistakes[left_out] += _mistakes(sample, name, drawn, left_out)
        times_out[left_out] += 1
    out_of_bag = (mistakes[times_out > 0] / times_out[times_out > 0]).mean()
    return apparent + _OUT_OF_BAG_WEIGHT * (out_of_bag - apparent)


def _resamples(sample: Sample) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows that each bootstrap draws, and those that it leaves out."""
    n = sample.n_rows
    draws = rng_for(sample.seed, "bootstrap").integers(n, size=(_N_RESAMPLES, n))
    pairs = [(drawn, np.flatnonzero(np.bincount(drawn, minlength=n) == 0)) for drawn in draws]
    return [(drawn, left_out) for drawn, left_out in pairs if len(left_out)]


def _mistakes(sample: Sample, name: str, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    seen, unseen = sample.coded.take(train), sample.coded.take(test)
    if sample.is_plain:
        X, points = seen.values, np.asfortranarray(unseen.values)
    else:
        plan = fit_plan(seen)
        X, points = plan.apply(seen), plan.apply(unseen, order="F")
    model = classifiers.get(name).train(X, sample.codes[train], sample.n_classes)
    return model.predict(points, with_scores=False).labels != sample.codes[test]


_GROUPS = [
    ("landmarks", "landmark", _LANDMARKS, _landmark, "Cross-validation error"),
    ("resubstitution", "resubstitution", _CANDIDATES, _resubstitution, "Training error"),
    ("bootstrap", "bootstrap632", _CANDIDATES, _bootstrap632, ".632 bootstrap error"),
]
MEASURES = [
    Measure(f"{prefix}_{name}", group, _Estimate(method, name), FALLS, f"{what} of {name}", SHARE)
    for group, prefix, names, method, what in _GROUPS
    for name in names
]

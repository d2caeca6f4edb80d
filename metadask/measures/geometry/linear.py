"""Measures from a linear SVM for each pair of classes: L1 to L3."""

from collections.abc import Iterator
from statistics import fmean
from typing import cast

import numpy as np

from metadask.classifiers import LinearSVM
from metadask.classifiers.linear.model import LinearModel
from metadask.common.seeds import seed_for
from metadask.measures.geometry.points import Points, class_pairs
from metadask.measures.limits import require_few_rows
from metadask.measures.sample import Sample, Undefined

_C = 0.05

Rule = tuple[np.ndarray, float]


def error_distance(sample: Sample) -> float:
    return fmean(
        np.abs(pair.rows @ w + b - (2 * pair.y - 1)).mean() for pair, (w, b) in _fits(sample)
    )


def training_error(sample: Sample) -> float:
    return fmean(_error(rule, pair.rows, pair.y) for pair, rule in _fits(sample))


def nonlinearity(sample: Sample) -> float:
    return fmean(
        _error(rule, *pair.interpolated(seed_for(sample.seed, "L3", number)))
        for number, (pair, rule) in enumerate(_fits(sample))
    )


def _fits(sample: Sample) -> Iterator[tuple[Points, Rule]]:
    return zip(class_pairs(sample), sample.shared(_rules), strict=True)


def _rules(sample: Sample) -> list[Rule]:
    require_few_rows(sample)
    return [_fit(pair) for pair in class_pairs(sample)]


def _fit(pair: Points) -> Rule:
    """Through `train`, as scikit-learn's validation costs more than a small fit."""
    model = cast(LinearModel, LinearSVM(C=_C).train(pair.rows, pair.y, 2))
    if model.caveat:
        raise Undefined("the SVM solver did not converge")
    return model.weights[1], model.intercepts[1] - model.weights[1] @ model.origin


def _error(rule: Rule, rows: np.ndarray, y: np.ndarray) -> float:
    w, b = rule
    return np.count_nonzero((rows @ w + b > 0) != y) / len(y)

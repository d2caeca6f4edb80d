"""Measures from a linear SVM for each pair of classes: L1 to L3."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from metadask import classifiers
from metadask.common.seeds import seed_for
from metadask.measures.geometry.points import Points, class_pairs, comparable_points
from metadask.measures.sample import Sample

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
    """Only the rules are kept: the pairs hold the table many times over."""
    return zip(class_pairs(sample), sample.shared(_rules), strict=True)


def _rules(sample: Sample) -> list[Rule]:
    comparable_points(sample)
    return [classifiers.fit_linear_svm(pair.rows, pair.y, C=_C) for pair in class_pairs(sample)]


def _error(rule: Rule, rows: np.ndarray, y: np.ndarray) -> float:
    w, b = rule
    return np.count_nonzero((rows @ w + b > 0) != y) / len(y)

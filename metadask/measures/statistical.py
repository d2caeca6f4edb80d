"""Moments, correlations and normality of the numeric columns.

These measures are undefined without a numeric column. Moments have divisor n. `mean`, `variance`,
`skewness`, `kurtosis` and `share_outliers` leave out missing cells. Constant columns count only in
`mean`, `variance` and `share_outliers`. An outlier lies over 1.5 interquartile ranges beyond its
column's quartiles. `correlation` is a mean over pairs of columns. `canonical_correlation` is the
largest correlation between a linear function of the columns and a function of the class.

Mardia's statistics are taken within each class, and averaged by class size. For a class of n rows
whose covariance S has rank p, let ``g_ij = (x_i - mean)' pinv(S) (x_j - mean)``. A class needs at
least four rows, and at least p + 2.

- `mardia_skewness` is ``sum(g_ij^3) / n^2``.
- `mardia_kurtosis` is ``sum(g_ii^2) / n`` less its mean under normality, which is ``p (p + 2) (n -
  1) / (n + 1)``.
- `mardia_skewness_p` and `mardia_kurtosis_p` test the hypothesis that every class is normal. They
  add up the classes' chi-squared statistics, with the small-sample factor for the skewness and the
  exact variance of the kurtosis.
"""

from typing import NamedTuple

import numpy as np

from metadask.measures import mardia
from metadask.measures.base import ANY, NEITHER, POSITIVE, RISES, group_of
from metadask.measures.limits import require_few_columns
from metadask.measures.sample import Sample, Undefined
from metadask.measures.scores import orthonormal_basis, standardised

_TILE = 256
_FENCE = 1.5


class Moments(NamedTuple):
    skewness: np.ndarray
    kurtosis: np.ndarray


def _observed(sample: Sample) -> np.ndarray:
    """The numeric columns that have any value, with NaN for a missing one."""
    numbers = sample.coded.values[:, sample.coded.levels == 0]
    numbers = numbers[:, ~np.isnan(numbers).all(axis=0)]
    if not numbers.size:
        raise Undefined("there is no numeric column")
    return numbers


def _mean(sample: Sample) -> float:
    return np.nanmean(sample.shared(_observed), axis=0).mean()


def _variance(sample: Sample) -> float:
    with np.errstate(over="ignore"):
        variance = np.nanvar(sample.shared(_observed), axis=0).mean()
    if not np.isfinite(variance):
        raise Undefined("the variance is too large to represent")
    return variance


def _moments(sample: Sample) -> Moments:
    """Of the observed values. A missing one stands at the mean, so it adds nothing to a sum."""
    scores = standardised(sample)
    squares = scores.values * scores.values
    observed = scores.n_observed / sample.n_rows
    skewness = (squares * scores.values).mean(axis=0) * np.sqrt(observed)
    return Moments(skewness, (squares * squares).mean(axis=0) * observed - 3)


def _skewness(sample: Sample) -> float:
    return np.abs(sample.shared(_moments).skewness).mean()


def _kurtosis(sample: Sample) -> float:
    return sample.shared(_moments).kurtosis.mean()


def _share_outliers(sample: Sample) -> float:
    numbers = sample.shared(_observed)
    missing = np.isnan(numbers)
    # nanquantile loops over the columns in Python.
    low, high = (np.nanquantile if missing.any() else np.quantile)(numbers, [0.25, 0.75], axis=0)
    margin = _FENCE * (high - low)
    outside = (numbers < low - margin) | (numbers > high + margin)
    return np.count_nonzero(outside) / np.count_nonzero(~missing)


def _correlation(sample: Sample) -> float:
    scores = standardised(sample).values
    n, width = scores.shape
    if width < 2:
        raise Undefined("only one numeric column varies")
    require_few_columns(scores)
    total = sum(
        np.abs(np.triu(scores[:, start : start + _TILE].T @ scores[:, start:], 1)).sum()
        for start in range(0, width, _TILE)
    )
    return total / (n * width * (width - 1) / 2)


def _canonical_correlation(sample: Sample) -> float:
    sample.require_two_classes()
    basis = orthonormal_basis(standardised(sample).values)
    sums = np.zeros((sample.n_classes, basis.shape[1]))
    np.add.at(sums, sample.codes, basis)
    return np.linalg.svd(sums / np.sqrt(sample.class_sizes)[:, None], compute_uv=False)[0]


MEASURES = group_of(
    "statistical",
    ("mean", _mean, NEITHER, "Mean of the numeric columns' means"),
    ("variance", _variance, NEITHER, "Mean of the numeric columns' variances"),
    ("skewness", _skewness, NEITHER, "Mean absolute skewness of the numeric columns"),
    ("kurtosis", _kurtosis, NEITHER, "Mean excess kurtosis of the numeric columns"),
    ("share_outliers", _share_outliers, NEITHER, "Share of numbers beyond Tukey's fences"),
    ("correlation", _correlation, NEITHER, "Mean absolute correlation between numeric columns"),
    ("canonical_correlation", _canonical_correlation, RISES, "First one, of numbers and classes"),
    ("mardia_skewness", mardia.skewness, NEITHER, "Multivariate skewness within classes"),
    ("mardia_kurtosis", mardia.kurtosis, NEITHER, "Multivariate excess kurtosis within classes"),
    ("mardia_skewness_p", mardia.skewness_p, NEITHER, "p-value of normal classes, by skewness"),
    ("mardia_kurtosis_p", mardia.kurtosis_p, NEITHER, "p-value of normal classes, by kurtosis"),
    but={
        **dict.fromkeys(["mean", "kurtosis", "mardia_kurtosis"], ANY),
        **dict.fromkeys(["variance", "skewness", "mardia_skewness"], POSITIVE),
    },
)

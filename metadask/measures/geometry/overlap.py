"""Measures of how far the classes overlap: F1, F1v and F2."""

from statistics import fmean

import numpy as np

from metadask.common.jit import kernel
from metadask.measures.geometry.points import Points, class_pairs, points_of
from metadask.measures.limits import require_small_side
from metadask.measures.sample import Sample, Undefined

_SMALLEST_SINGULAR_VALUE = 1e-5
# Means of values in [0, 1] whose variance is this small differ by rounding alone.
_NO_VARIANCE = 1e-28


def fisher_ratio(sample: Sample) -> float:
    points = points_of(sample)
    means, variances = points.summary.means, points.summary.variances
    if len(means) == 2:
        between, within = (means[0] - means[1]) ** 2, variances[0] + variances[1]
    else:
        priors = points.sizes / sample.n_rows
        between, within = priors @ (means - priors @ means) ** 2, priors @ variances
    usable = (within > 0) & (between > _NO_VARIANCE)
    if len(ratios := between[usable] / within[usable]):
        return ratios.max()
    if between.max() > _NO_VARIANCE:
        raise Undefined("the features that tell classes apart do not vary within them")
    return 0.0


def directional_fisher_ratio(sample: Sample) -> float:
    return fmean([_directional_ratio(pair) for pair in class_pairs(sample)])


def overlap_volume(sample: Sample) -> float:
    summary = points_of(sample).summary
    return _sum_of_volumes(summary.lows, summary.highs)


def _directional_ratio(pair: Points) -> float:
    require_small_side(pair.rows)
    means = pair.summary.means
    weights = np.sqrt([size / len(pair.y) / max(size - 1, 1) for size in pair.sizes.tolist()])
    root = pair.rows - means.take(pair.y, axis=0)
    root *= weights.take(pair.y)[:, None]  # Now root.T @ root is the scatter.
    gap = means[0] - means[1]
    wide = root.shape[1] > len(root)
    values, vectors = np.linalg.eigh(root @ root.T if wide else root.T @ root)
    first = values.searchsorted(_SMALLEST_SINGULAR_VALUE, "right")
    along, values = (root @ gap if wide else gap) @ vectors[:, first:], values[first:]
    return (along / values) @ (along / values if wide else along)


@kernel
def _sum_of_volumes(lows: np.ndarray, highs: np.ndarray) -> float:
    total = 0.0
    for a in range(len(lows)):
        for b in range(a):
            volume = 1.0
            for f in range(lows.shape[1]):
                joint = max(highs[a, f], highs[b, f]) - min(lows[a, f], lows[b, f])
                if joint > 0:
                    volume *= (min(highs[a, f], highs[b, f]) - max(lows[a, f], lows[b, f])) / joint
            total += abs(volume)
    return total

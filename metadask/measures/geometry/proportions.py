"""Measures of dimensionality and of class balance: T3, T4, C1 and C2."""

import numpy as np

from metadask.measures.limits import require_small_side
from metadask.measures.sample import Sample

_EXPLAINED = 0.95


def components_per_row(sample: Sample) -> float:
    return sample.shared(_n_components) / sample.n_rows


def components_per_feature(sample: Sample) -> float:
    return sample.shared(_n_components) / sample.matrix.shape[1]


def entropy_imbalance(sample: Sample) -> float:
    sample.require_two_classes()
    relative = sample.class_sizes * sample.n_classes / sample.n_rows
    return relative @ np.log(relative) / (sample.n_classes * np.log(sample.n_classes))


def ratio_imbalance(sample: Sample) -> float:
    sample.require_two_classes()
    sizes = sample.class_sizes
    ratio = ((sample.n_classes - 1) * sizes / (sample.n_rows - sizes)).sum() / sample.n_classes
    return 1 - 1 / ratio


def _n_components(sample: Sample) -> int:
    """How many principal components of the unscaled features explain 95% of their variance."""
    require_small_side(sample.matrix)
    centred = sample.matrix / 2
    centred -= centred[0].copy()
    if (largest := np.abs(centred).max()) == 0:
        return 0
    centred /= largest  # No square overflows.
    centred -= np.ones(len(centred)) @ centred / len(centred)
    tall = centred if len(centred) >= centred.shape[1] else centred.T
    explained = np.linalg.eigvalsh(tall.T @ tall)[::-1].cumsum()
    return int(explained.searchsorted(_EXPLAINED * explained[-1])) + 1

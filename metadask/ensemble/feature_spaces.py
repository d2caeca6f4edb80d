"""The forms in which the members of the panel see a table. All are learnt from training rows."""

import numpy as np

from metadask.classifiers import TreeModel
from metadask.classifiers.kernel_ridge.shapes import euclidean, matern
from metadask.common.jit import kernel
from metadask.ensemble.kernel_ridge import KernelRidge

_MOST_DIRECTIONS = 10


def relevance(forest: TreeModel, n_columns: int) -> np.ndarray:
    """Each column's part in the forest's fall in Gini impurity, scaled to a mean of 1."""
    splits = forest.roots, forest.feature, forest.left, forest.size
    leaves = forest.entries, forest.entry_class, forest.entry_share
    gains = _gains(n_columns, forest.n_classes, *splits, *leaves).clip(0) + 1e-6
    return gains / gains.mean()


@kernel
def _gains(
    n_columns: int,
    n_classes: int,
    roots: np.ndarray,
    feature: np.ndarray,
    left: np.ndarray,
    size: np.ndarray,
    entries: np.ndarray,
    entry_class: np.ndarray,
    entry_share: np.ndarray,
) -> np.ndarray:
    gains = np.zeros(n_columns)
    for tree in range(len(roots) - 1):
        root, n_nodes = roots[tree], roots[tree + 1] - roots[tree]
        counts, purity = np.zeros((n_nodes, n_classes)), np.zeros(n_nodes)
        for at in range(n_nodes - 1, -1, -1):  # children come after their parent
            node, child = root + at, left[root + at]
            for entry in range(entries[node], entries[node + 1]):
                counts[at, entry_class[entry]] = entry_share[entry] * size[node]
            for label in range(n_classes):
                if child >= 0:
                    counts[at, label] = counts[child, label] + counts[child + 1, label]
                purity[at] += counts[at, label] ** 2 / size[node]
            if child >= 0:
                gains[feature[node]] += purity[child] + purity[child + 1] - purity[at]
    return gains


def discriminant_axes(X: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix that whitens the classes, and one of directions for trees to split along.

    Fisher's directions are repeated, so that a node that tries a few columns often meets one.
    """
    (n_rows, width), sizes = X.shape, targets.sum(axis=0)
    means = targets.T @ X / np.maximum(sizes, 1)[:, None]
    within = X - targets @ means
    variances, axes = np.linalg.eigh(within.T @ within / n_rows)
    ridge = (min(1, (width / n_rows) ** 2) + 1e-4) * (variances.mean() + 1e-6)
    whitening = axes / np.sqrt(variances.clip(0) + ridge)
    spread = (means * np.sqrt(sizes)[:, None]) @ whitening
    directions = np.linalg.eigh(spread.T @ spread)[1][:, ::-1]
    fisher = whitening @ directions[:, : np.clip(np.count_nonzero(sizes) - 1, 1, _MOST_DIRECTIONS)]
    copies = max(1, width // (6 * fisher.shape[1]))
    return whitening, np.c_[np.tile(fisher, copies), axes[:, ::-1][:, : max(2, width // 3)]]


def learnt_metric(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A matrix that stretches the directions in which a kernel machine's answers change most."""
    metric = np.eye(X.shape[1])
    commonest = np.argsort(-targets.sum(axis=0), kind="stable")[:_MOST_DIRECTIONS]
    for _ in range(2):
        rows = X @ metric
        machine = KernelRidge(rows, targets, euclidean, matern, 0.2)
        slopes = np.exp(-2 * euclidean(rows, rows) / machine.unit)
        products = np.zeros_like(metric)
        for weights in machine.weights.T[commonest[: 1 if len(commonest) == 2 else None]]:
            gradients = slopes @ (weights[:, None] * rows) - (slopes @ weights)[:, None] * rows
            products += gradients.T @ gradients
        strengths, axes = np.linalg.eigh(metric @ products @ metric.T)
        metric = axes * (strengths.clip(0) / (strengths.max() + 1e-30)) ** 0.3
    return metric

"""Kernel ridge regression on class indicators, the smooth members of the panel."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from metadask.classifiers.kernel_ridge.shapes import Distance, Shape


class KernelRidge:
    """Distances count in units of their mean among the training rows."""

    def __init__(
        self, X: np.ndarray, targets: np.ndarray, distance: Distance, shape: Shape, ridge: float
    ) -> None:
        self.rows, self.distance, self.shape = X, distance, shape
        distances = distance(X, X)
        self.unit = distances.mean() + 1e-6
        self.shares = targets.mean(axis=0)
        distances /= self.unit
        kernel = shape(distances)
        # Centring leaves the mean to the class shares, and makes `additive` positive definite.
        self.means = kernel.mean(axis=0)
        self._centre(kernel)
        kernel.flat[:: len(X) + 1] += ridge
        factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        self.weights = cho_solve(factor, targets - self.shares)

    def scores(self, points: np.ndarray) -> np.ndarray:
        kernel = self.shape(self.distance(points, self.rows) / self.unit)
        self._centre(kernel)
        return kernel @ self.weights + self.shares

    def _centre(self, kernel: np.ndarray) -> None:
        kernel -= kernel.mean(axis=1, keepdims=True)
        kernel -= self.means
        kernel += self.means.mean()

"""Members that are a few lines of linear algebra."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metadask.classifiers import CompiledClassifier, Model, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.kernel_ridge.shapes import Distance, Shape
from metadask.common.mlp import Adam, activations, gradients, new_layers
from metadask.common.seeds import rng_for
from metadask.ensemble.calibration import softmax
from metadask.ensemble.kernel_ridge import KernelRidge


@dataclass(eq=False)
class KernelModel(Model):
    machine: KernelRidge

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        return decided(np.ascontiguousarray(self.machine.scores(points).T), with_scores, "values")


class KernelMachine(CompiledClassifier):
    gives_probabilities = False

    def __init__(self, distance: Distance, shape: Shape, ridge: float) -> None:
        self.distance, self.shape, self.ridge = distance, shape, ridge

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> KernelModel:
        targets = np.eye(n_classes)[y]
        return KernelModel(KernelRidge(X, targets, self.distance, self.shape, self.ridge))


@dataclass(eq=False)
class LayersModel(Model):
    layers: Any

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        raw = activations(self.layers, points)[-1]
        return decided(np.ascontiguousarray(raw.T), with_scores, "softmax")


class SmallNetwork(CompiledClassifier):
    """One hidden layer, trained by Adam on all the rows at once."""

    gives_probabilities = True

    def __init__(self, *, width: int = 48, steps: int = 40, rate: float = 0.03) -> None:
        self.width, self.steps, self.rate = width, steps, rate

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> LayersModel:
        layers = new_layers([X.shape[1], self.width, n_classes], rng_for(0, "network"))
        optimiser = Adam(layers, self.steps, rate=self.rate, decay=1.0)
        X, targets = X.astype(np.float32), np.eye(n_classes, dtype=np.float32)[y]
        for _ in range(self.steps):
            values = activations(layers, X)
            slope = (softmax(values[-1].clip(-40, 40)) - targets) / len(y)
            optimiser.step(gradients(layers, values, slope))
        return LayersModel(layers)


class OneAxis(CompiledClassifier):
    """Classes that lie in a row along one direction, as grades and stages do."""

    gives_probabilities = True

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> LayersModel:
        targets, centre = np.eye(n_classes)[y], X.mean(axis=0)
        Z, sizes = X - centre, targets.sum(axis=0) + 1.0
        scatter = Z.T @ Z
        ridge = (0.7 * Z.shape[1] + 5) * (scatter.trace() / Z.size + 1e-6)
        sums = Z.T @ targets / np.sqrt(sizes)
        slopes = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), sums)
        axis = slopes @ np.linalg.eigh(sums.T @ slopes)[1][:, -1]
        along = Z @ axis
        means = along @ targets / sizes
        variance = (along - means[y]).var() + 0.05 * along.var() + 1e-12
        weights = np.outer(axis, means) / variance
        return LayersModel([weights, np.log(sizes) - means**2 / (2 * variance) - centre @ weights])

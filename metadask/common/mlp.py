"""Fully connected layers as plain float32 arrays, and the optimiser that trains them.

A network is the list ``[weights, biases, weights, biases, ...]``, with ReLU between its layers.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

# Past this many standard deviations a feature says no more, so that odd tables cannot derail it.
_FURTHEST = 5.0


class Scaling(NamedTuple):
    """Standardises a network's inputs."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        flat = values.reshape(-1, values.shape[-1])
        moments = flat.mean(axis=0, dtype="f8"), flat.std(axis=0, dtype="f8") + 1e-4
        return cls(*(moment.astype(np.float32) for moment in moments))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values - self.mean) / self.deviation).clip(-_FURTHEST, _FURTHEST)


def named_layers(prefix: str, layers: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """As a file keeps them."""
    return {f"{prefix}{place}": layer for place, layer in enumerate(layers)}


def layers_in(arrays: Mapping[str, np.ndarray], prefix: str) -> list[np.ndarray]:
    count = sum(name.startswith(prefix) for name in arrays)
    return [arrays[f"{prefix}{place}"] for place in range(count)]


def new_layers(widths: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
    """A network that answers 0 until it is trained."""
    layers = []
    for n_in, n_out in pairwise(widths):
        layers += [rng.normal(0, np.sqrt(1 / n_in), (n_in, n_out)), np.zeros(n_out)]
    layers[-2][:] = 0
    return [layer.astype(np.float32) for layer in layers]


def activations(layers: Sequence[np.ndarray], X: np.ndarray) -> list[np.ndarray]:
    """The input of each layer, and then the output."""
    values = [X]
    for weights, biases in zip(layers[::2], layers[1::2], strict=True):
        if len(values) > 1:
            np.maximum(values[-1], 0, out=values[-1])
        values.append(values[-1] @ weights)
        values[-1] += biases
    return values


def gradients(
    layers: Sequence[np.ndarray], values: Sequence[np.ndarray], slope: np.ndarray
) -> list[np.ndarray]:
    """The gradient of a loss for each array, from `activations` and its slope at the output."""
    return backward(layers, values, slope)[0]


def backward(
    layers: Sequence[np.ndarray], values: Sequence[np.ndarray], slope: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """The `gradients`, and the slope at the first layer's sums, for an earlier network."""
    found: list[np.ndarray] = []
    for depth in reversed(range(len(layers) // 2)):
        found = [values[depth].T @ slope, slope.sum(axis=0), *found]
        if depth:
            slope = slope @ layers[2 * depth].T
            slope *= values[depth] > 0
    return found, slope


class Adam:
    """Changes `layers` in place over `n_steps` steps, with a rate that rises and then dies away."""

    def __init__(
        self, layers: Sequence[np.ndarray], n_steps: int, *, rate: float, decay: float
    ) -> None:
        self.layers, self.n_steps, self.rate, self.decay = layers, n_steps, rate, decay
        self.means = [np.zeros_like(layer) for layer in layers]
        self.squares = [np.zeros_like(layer) for layer in layers]
        self.taken = 0

    def step(self, slopes: Sequence[np.ndarray]) -> None:
        self.taken += 1
        done = self.taken / (self.n_steps + 1)
        rate = self.rate * min(20 * done, 1 - done)
        unbiased = rate * (1 - 0.99**self.taken) ** 0.5 / (1 - 0.9**self.taken)
        for layer, mean, square, slope in zip(
            self.layers, self.means, self.squares, slopes, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            if layer.ndim > 1:
                layer *= 1 - rate * self.decay
            layer -= unbiased * mean / (np.sqrt(square) + 1e-8)


def train(
    layers: Sequence[np.ndarray], batches: Any, gradients_on: Callable[..., Any], *, rate: float
) -> None:
    """Change `layers` in place, by one step of `Adam` for each minibatch."""
    optimiser = Adam(layers, len(batches), rate=rate, decay=1.0)
    for batch in batches:
        optimiser.step(gradients_on(batch))

"""Bayesian probit regression in which each column may or may not matter.

The prior is a spike and slab (George and McCulloch, 1993), whose share of columns and size of
weights are learnt too. So it ranges from one strong column to a ridge over all. It is sampled by
Gibbs steps on latent normal scores (Albert and Chib, 1993), each class against the rest.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from metadask.classifiers import CompiledClassifier, Model, Predictions
from metadask.classifiers.decisions import decided
from metadask.common.jit import inline_kernel, vector_kernel
from metadask.common.splitmix import random_bits

_SWEEPS, _BURN_IN = 100, 20
_LONGEST_SCORE = 8.0


@dataclass(eq=False)
class ProbitModel(Model):
    """The posterior's ``means[class, column]`` and `variances`, with the intercept last."""

    centre: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        X = np.c_[points - self.centre, np.ones(len(points))].T
        chances = ndtr(self.means @ X / np.sqrt(1 + self.variances @ X**2)) + 1e-9
        if len(chances) == 1:
            chances = np.r_[1 + 2e-9 - chances, chances]
        return decided(chances, with_scores, "shares")


class SparseProbit(CompiledClassifier):
    gives_probabilities = True

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> ProbitModel:
        centre = X.mean(axis=0)
        columns = np.ascontiguousarray(np.c_[X - centre, np.ones(len(X))].T)
        classes = [1] if n_classes == 2 else range(n_classes)
        moments = [_posterior(columns, np.where(y == code, 1.0, -1.0)) for code in classes]
        means, variances = map(np.array, zip(*moments, strict=True))
        return ProbitModel(centre, means, variances)


@vector_kernel
def _posterior(columns: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each weight. The last of the `columns` is the intercept's."""
    width, n_rows = columns.shape
    weights, lengths, means, squares = np.zeros((4, width))
    latent, residuals = np.zeros((2, n_rows))
    for j in range(width):
        for i in range(n_rows):
            lengths[j] += columns[j, i] * columns[j, i]
    share, slab, position = min(0.5, 5 / width), 0.3, 0
    for sweep in range(_SWEEPS):
        for i in range(n_rows):
            score = latent[i] - residuals[i]
            position += 1
            residuals[i] = signs[i] * _normal_above(-signs[i] * score, _uniform(position))
            latent[i] = score + residuals[i]
        n_in, size, log_odds = 0.0, 0.0, math.log(share / (1 - share))
        for j in range(width):
            column, pull = columns[j], lengths[j] * weights[j]
            for i in range(n_rows):
                pull += column[i] * residuals[i]
            is_intercept = j == width - 1
            prior = 2.0 if is_intercept else slab
            variance = 1 / (lengths[j] + 1 / prior)
            mean = variance * pull
            evidence = log_odds + (math.log(variance / prior) + mean * pull) / 2
            chance = 1.0 if is_intercept else 1 / (1 + math.exp(-evidence))
            position += 2
            new = 0.0
            if _uniform(position - 1) < chance:
                new = mean + math.sqrt(variance) * _normal_quantile(_uniform(position))
                n_in, size = n_in + (not is_intercept), size + new * new * (not is_intercept)
            if new != weights[j]:
                step, weights[j] = weights[j] - new, new
                for i in range(n_rows):
                    residuals[i] += step * column[i]
            if sweep >= _BURN_IN:
                means[j] += chance * mean / (_SWEEPS - _BURN_IN)
                squares[j] += chance * (mean * mean + variance) / (_SWEEPS - _BURN_IN)
        # The posterior means of these two, which vary less than draws would in so short a chain.
        share = (n_in + 1) / (width + 2 + width / 5)
        slab = (size + 0.5) / (n_in + 2)
    for j in range(width):
        squares[j] = max(squares[j] - means[j] * means[j], 0.0)
    return means, squares


@inline_kernel
def _uniform(position: int) -> float:
    return (np.int64(random_bits(0, position) >> np.uint64(11)) + 0.5) / 2.0**53


@inline_kernel
def _normal_above(least: float, uniform: float) -> float:
    """A standard normal draw, given that it exceeds `least`."""
    tail = math.erfc(min(least, _LONGEST_SCORE) / math.sqrt(2)) / 2
    return max(-_normal_quantile(uniform * tail), least)


@inline_kernel
def _normal_quantile(chance: float) -> float:
    """To within 0.0005, by formula 26.2.23 of Abramowitz and Stegun."""
    t = math.sqrt(-2 * math.log(min(chance, 1 - chance)))
    above = 2.515517 + t * (0.802853 + t * 0.010328)
    below = 1 + t * (1.432788 + t * (0.189269 + t * 0.001308))
    return math.copysign(t - above / below, chance - 0.5)

"""Fitting the pooling network, to the log loss of its pools on the tasks' test rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from metadask.common.mlp import Scaling, activations, gradients, new_layers, train
from metadask.common.seeds import rng_for
from metadask.ensemble import calibration
from metadask.pretrained.pooling.evidence import N_MEMBERS, Evidence, Scale, evidence_of
from metadask.pretrained.pooling.network import POWER, SHIFT, WEIGHT, PoolingNetwork
from metadask.pretrained.pooling.pool import LEAST_CHANCE
from metadask.pretrained.training.tasks import Task

_HIDDEN = 48
_BATCH_TASKS, _EPOCHS, _FEWEST_STEPS = 32, 8, 60
_RATE = 5e-3
_TEST_SCORES, _FEWEST_TEST_ROWS = 800, 100
# Without noise the traits identify the table, and the network learns each one's winner.
_TRAIT_NOISE = 0.7
# The traits that stay exact: the numbers of rows and of classes, and whether those are two.
_EXACT_TRAITS = [0, 3, 5]
_EXTRA_SHARE = 0.4


class PoolingExample(NamedTuple):
    """A task's evidence, with ``opinions[classifier, class, row]`` on some of its test rows."""

    scale: Scale
    evidence: Evidence
    n_traits: int
    opinions: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(cls, task: Task) -> "PoolingExample":
        n_classes, scale = task.scores.shape[2], Scale.of(task.scores, task.are_probabilities)
        evidence = evidence_of(scale.logits(task.scores), task.y, task.traits)
        known = rng_for(0, "test rows").permutation(np.flatnonzero(task.test_y < n_classes))
        rows = known[: max(_FEWEST_TEST_ROWS, _TEST_SCORES // n_classes)]
        logits = evidence.slopes[:, None, None] * scale.logits(task.test_scores[:, rows])
        opinions = np.ascontiguousarray(calibration.softmax(logits).transpose(0, 2, 1))
        truth = np.eye(n_classes, dtype=np.float32)[:, task.test_y[rows]]
        return cls(scale, evidence, len(task.traits), opinions, truth)


def fit_pooling(
    examples: Sequence[PoolingExample], chances: np.ndarray, size: int, seed: int
) -> PoolingNetwork:
    """A committee of `size` networks. Training draws the examples by their `chances`."""
    inputs = np.array([each.evidence.inputs() for each in examples])
    scaling = Scaling.of(inputs)
    inputs = scaling.apply(inputs)
    rngs = [rng_for(seed, "pooling", number) for number in range(size)]
    return PoolingNetwork(scaling, [_fit_one(examples, inputs, chances, rng) for rng in rngs])


def _fit_one(
    examples: Sequence[PoolingExample],
    inputs: np.ndarray,
    chances: np.ndarray,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    _, n_classifiers, width = inputs.shape
    direct, layers = np.zeros((width, 3), np.float32), new_layers([width, _HIDDEN, 3], rng)
    noise = np.zeros(width, np.float32)
    traits = noise[-examples[0].n_traits :]
    traits[:] = _TRAIT_NOISE
    traits[_EXACT_TRAITS] = 0

    def gradients_on(tasks: np.ndarray) -> list[np.ndarray]:
        X = inputs[tasks] + noise * rng.standard_normal((len(tasks), 1, width), np.float32)
        X = X.reshape(-1, width)
        values = activations(layers, X)
        outputs = (values[-1] + X @ direct).reshape(len(tasks), n_classifiers, 3)
        # Users bring any number of their own classifiers, and mostly none.
        is_absent = rng.random((len(tasks), n_classifiers - N_MEMBERS)) > _EXTRA_SHARE
        outputs[:, N_MEMBERS:, WEIGHT][is_absent] = -1e9
        slope = loss_slope(outputs, [examples[task] for task in tasks]).reshape(-1, 3) / len(tasks)
        return [X.T @ slope, *gradients(layers, values, slope)]

    n_steps = max(_FEWEST_STEPS, _EPOCHS * len(examples) // _BATCH_TASKS)
    batches = rng.choice(len(examples), (n_steps, _BATCH_TASKS), p=chances)
    train([direct, *layers], batches, gradients_on, rate=_RATE)
    return [direct, *layers]


def loss_slope(outputs: np.ndarray, examples: Sequence[PoolingExample]) -> np.ndarray:
    """Of each example's log loss, at the network's ``outputs[example, classifier, output]``."""
    weights = softmax(outputs[..., WEIGHT], axis=1)
    powers, shifts = ((weights * outputs[..., each]).sum(axis=1) for each in (POWER, SHIFT))
    slope = np.empty_like(outputs)
    for place, (_, evidence, _, opinions, truth) in enumerate(examples):
        flat, power = opinions.reshape(len(opinions), -1), 1 + powers[place]
        mean = weights[place] @ flat + LEAST_CHANCE
        logs = np.log(mean).reshape(truth.shape)
        pooled = np.exp(power * logs + shifts[place] * evidence.log_prior[:, None])
        misses = (pooled / pooled.sum(axis=0) - truth) / max(truth.shape[1], 1)
        slope[place, :, WEIGHT] = power * (flat @ (misses.ravel() / mean))
        slope[place, :, POWER] = np.vdot(misses, logs)
        slope[place, :, SHIFT] = misses.sum(axis=1) @ evidence.log_prior
    at_weights = slope[..., WEIGHT] + (slope * outputs)[..., POWER:].sum(axis=2)
    slope[..., WEIGHT] = at_weights - (weights * at_weights).sum(axis=1, keepdims=True)
    return slope * weights[..., None]

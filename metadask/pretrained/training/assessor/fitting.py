"""Training the network on the assessor's tasks."""

import numpy as np
import pandas as pd
from scipy.special import expit

from metadask.common.mlp import activations, gradients, new_layers, train
from metadask.common.seeds import rng_for
from metadask.pretrained.assessor.network import AssessorNetwork
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED

_HIDDEN = (64, 32)
_BATCH = 512
_PASSES = 2
_RATE = 4e-3
_NOISE = 0.5
_POINTS_PER_TASK = 300
_WEIGHTS = {REAL: 1.0, DERIVED: 1.0, VARIED: 0.7}


def fit_network(tasks: pd.DataFrame, n_members: int, seed: int) -> AssessorNetwork:
    evidence = np.concatenate([each[:_POINTS_PER_TASK] for each in tasks["evidence"]])
    right = np.concatenate([each[:_POINTS_PER_TASK] for each in tasks["right"]])
    odds = _odds(tasks)
    rng = rng_for(seed, "assessor")
    sample = evidence[rng.choice(len(right), 50_000, p=odds)].astype(float)
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    network = AssessorNetwork(centre.astype(np.float32), spread.astype(np.float32), [])
    for _ in range(n_members):
        n_steps = max(1, _PASSES * len(right) // _BATCH)
        drawn = rng.permutation(
            np.repeat(np.arange(len(right)), rng.multinomial(n_steps * _BATCH, odds))
        )
        network.members.append(_member(network, evidence, right, drawn.reshape(n_steps, -1), rng))
    return network


def _odds(tasks: pd.DataFrame) -> np.ndarray:
    """How often each point is drawn. The real tasks of a large family share one family's weight."""
    n_tables = tasks.groupby("family")["source"].transform("nunique")
    weights = tasks["kind"].map(_WEIGHTS) / n_tables.where(tasks["kind"] == REAL, 1)
    odds = weights.to_numpy().repeat(tasks["right"].map(len).clip(upper=_POINTS_PER_TASK))
    return odds / odds.sum()


def _member(
    network: AssessorNetwork,
    evidence: np.ndarray,
    right: np.ndarray,
    batches: np.ndarray,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    layers = new_layers([evidence.shape[1], *_HIDDEN, 1], rng)
    # Noise keeps the network from knowing a training set by the values that its points share.
    noise = _NOISE * rng.standard_normal((16 * _BATCH, evidence.shape[1]), np.float32)
    starts = rng.integers(15 * _BATCH, size=len(batches))

    def gradients_on(step: int) -> list[np.ndarray]:
        rows, start = batches[step], starts[step]
        batch = evidence[rows].astype(np.float32)
        values = activations(layers, network.inputs(batch) + noise[start : start + _BATCH])
        slope = (expit(batch[:, 0] + values[-1][:, 0]) - right[rows]) / _BATCH
        return gradients(layers, values, slope[:, None])

    train(layers, range(len(batches)), gradients_on, rate=_RATE)
    return layers

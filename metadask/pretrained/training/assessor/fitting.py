"""Training the network on lessons."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from metadask.common.mlp import Adam, activations, gradients, new_layers
from metadask.common.seeds import rng_for
from metadask.pretrained.assessor.network import AssessorNetwork
from metadask.pretrained.training.assessor.tasks import AssessorBlock, AssessorTask
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED

N_MEMBERS = 4

_HIDDEN = (64, 32)
_BATCH = 512
_PASSES = 2
_RATE, _DECAY = 4e-3, 1.0
_NOISE = 0.5
_POINTS_PER_LESSON = 300
_WEIGHTS = {REAL: 1.0, DERIVED: 1.0, VARIED: 0.7}


def fit_network(
    lessons: Sequence[tuple[AssessorBlock, AssessorTask]], n_members: int, seed: int
) -> AssessorNetwork:
    evidence = np.concatenate([each.evidence[:_POINTS_PER_LESSON] for _, each in lessons])
    right = np.concatenate([each.right[:_POINTS_PER_LESSON] for _, each in lessons])
    odds = _odds(lessons)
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


def _odds(lessons: Sequence[tuple[AssessorBlock, AssessorTask]]) -> np.ndarray:
    """How often each point is drawn. The real tasks of a large family share one family's weight."""
    tables = Counter(family for family, _ in {(b.family, b.source) for b, _ in lessons})
    weights = [
        _WEIGHTS[block.kind] / (tables[block.family] if block.kind == REAL else 1)
        for block, _ in lessons
    ]
    odds = np.repeat(weights, [len(each.right[:_POINTS_PER_LESSON]) for _, each in lessons])
    return odds / odds.sum()


def _member(
    network: AssessorNetwork,
    evidence: np.ndarray,
    right: np.ndarray,
    batches: np.ndarray,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    layers = new_layers([evidence.shape[1], *_HIDDEN, 1], rng)
    optimiser = Adam(layers, len(batches), rate=_RATE, decay=_DECAY)
    # Noise keeps the network from knowing a training set by the values that its points share.
    noise = _NOISE * rng.standard_normal((16 * _BATCH, evidence.shape[1]), np.float32)
    for rows, start in zip(batches, rng.integers(15 * _BATCH, size=len(batches)), strict=True):
        batch = evidence[rows].astype(np.float32)
        values = activations(layers, network.inputs(batch) + noise[start : start + _BATCH])
        slope = (expit(batch[:, 0] + values[-1][:, 0]) - right[rows]) / _BATCH
        optimiser.step(gradients(layers, values, slope[:, None]))
    return layers

"""The network that turns a table's out-of-fold evidence into a `Pool`.

One small network scores every classifier from its own features and the table's. The scores
become weights by a softmax, and the pool's power and shift are weighted means of two more outputs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from metadask.common.mlp import Scaling, activations, layers_in, named_layers
from metadask.ensemble.calibration import log_loss, of_class, stacked
from metadask.pretrained.pooling.evidence import Evidence, Scale, evidence_of
from metadask.pretrained.pooling.pool import Pool

WEIGHT, POWER, SHIFT = range(3)

# At this many rows, a table's own labels count as much in calibration as other tables' do.
_EVEN_ROWS = 2_000
# Plain stacking has an equal say where it fits the rows this much better, in log likelihood.
_EVEN_LEAD, _LEAD_UNIT = 15.0, 3.0


@dataclass(frozen=True, eq=False)
class PoolingNetwork:
    """Each of the `committee` is a linear path from inputs to outputs, and then its layers."""

    scaling: Scaling
    committee: Sequence[list[np.ndarray]]

    def pool(
        self, scores: np.ndarray, are_probabilities: np.ndarray, y: np.ndarray, traits: np.ndarray
    ) -> Pool:
        """From out-of-fold ``scores[classifier, row, class]``, in which the members come first."""
        scale = Scale.of(scores, are_probabilities)
        return self.pool_from(scale, evidence_of(scale.logits(scores), y, traits), scores, y)

    def pool_from(
        self, scale: Scale, evidence: Evidence, scores: np.ndarray, y: np.ndarray
    ) -> Pool:
        outputs = self.outputs(evidence.inputs())
        weights = softmax(outputs[:, WEIGHT].astype(float))
        power, shift = max(1 + weights @ outputs[:, POWER], 0.05), weights @ outputs[:, SHIFT]
        pool = Pool(*scale, evidence.slopes, weights, power, shift, evidence.log_prior)
        pool = _overruled(pool, scores, y)
        share = len(y) ** 2 / (len(y) ** 2 + _EVEN_ROWS**2)
        if share < 0.01:
            return pool
        target = (1 - share) * pool.probabilities(scores) + share * np.eye(scores.shape[2])[y]
        return pool.calibrated_to(target, scores, may_shift=True)

    def outputs(self, inputs: np.ndarray) -> np.ndarray:
        X = self.scaling.apply(inputs)
        found = [X @ direct + activations(layers, X)[-1] for direct, *layers in self.committee]
        return np.mean(found, axis=0)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"scaling": np.array(self.scaling)}
        for number, layers in enumerate(self.committee):
            arrays |= named_layers(f"{number}/", layers)
        return arrays

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray], size: int) -> Self:
        committee = [layers_in(arrays, f"{number}/") for number in range(size)]
        network = cls(Scaling(*arrays["scaling"]), committee)
        if not size or network.outputs(network.scaling.mean[None]).shape != (1, 3):
            raise ValueError("it lacks members or layers")
        return network


def _overruled(pool: Pool, scores: np.ndarray, y: np.ndarray) -> Pool:
    """Towards plain stacking, as far as the rows prove the network wrong about this table."""
    chances = of_class(pool.opinions(scores), y)
    weights = stacked(chances, (pool.weights + 1 / len(chances)) / 2)
    lead = len(y) * (
        log_loss(of_class(pool.probabilities(scores), y)) - log_loss(weights @ chances)
    )
    share = expit((lead - _EVEN_LEAD) / _LEAD_UNIT)
    return replace(
        pool,
        weights=pool.weights + share * (weights - pool.weights),
        power=pool.power + share * (1 - pool.power),
        shift=pool.shift * (1 - share),
    )

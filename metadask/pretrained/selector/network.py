"""The selector's meta-model: a committee of small networks over candidates' features.

In each, one network sums up the context, and another reads that summary beside one classifier's
own features. All classifiers share the second, so it carries over to ones that it never met.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from metadask.common.mlp import Scaling, activations, layers_in, named_layers

# The outputs for a classifier. The first two are in units of `ERROR_UNIT`.
RELATIVE_ERROR, LOG_SPREAD, ERROR_QUANTILES = 0, 1, slice(2, 5)
N_OUTPUTS = 5
ERROR_UNIT = 0.03
QUANTILES = np.array([0.025, 0.5, 0.975], np.float32)


class CommitteeMember(NamedTuple):
    """`direct` holds the weights of a linear path from own features to the relative error."""

    summary: list[np.ndarray]
    head: list[np.ndarray]
    direct: np.ndarray

    def forward(
        self, own: np.ndarray, context: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
        """``outputs[task, classifier, output]``, and both networks' activations."""
        n_tasks, n_classifiers, n_features = own.shape
        summed = activations(self.summary, context)
        inputs = np.hstack([own.reshape(-1, n_features), summed[-1].repeat(n_classifiers, axis=0)])
        scored = activations(self.head, inputs)
        outputs = scored[-1].reshape(n_tasks, n_classifiers, -1)
        outputs[..., RELATIVE_ERROR] += own @ self.direct
        return outputs, summed, scored


@dataclass(frozen=True, eq=False)
class SelectorNetwork:
    own_scaling: Scaling
    context_scaling: Scaling
    members: Sequence[CommitteeMember]

    def outputs(self, own: np.ndarray, context: np.ndarray) -> np.ndarray:
        """The members' mean ``outputs[task, classifier, output]``."""
        own, context = self.own_scaling.apply(own), self.context_scaling.apply(context)
        return np.mean([member.forward(own, context)[0] for member in self.members], axis=0)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"own": np.array(self.own_scaling), "context": np.array(self.context_scaling)}
        for number, (summary, head, direct) in enumerate(self.members):
            arrays |= named_layers(f"{number}/summary/", summary)
            # Saved models spell the head "judge".
            arrays |= named_layers(f"{number}/judge/", head)
            arrays[f"{number}/direct"] = direct
        return arrays

    @classmethod
    def of(cls, about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        members = [
            CommitteeMember(
                layers_in(arrays, f"{number}/summary/"),
                layers_in(arrays, f"{number}/judge/"),
                arrays[f"{number}/direct"],
            )
            for number in range(about["members"])
        ]
        network = cls(Scaling(*arrays["own"]), Scaling(*arrays["context"]), members)
        typical = network.own_scaling.mean[None, None], network.context_scaling.mean[None]
        if {member.forward(*typical)[0].shape for member in members} != {(1, 1, N_OUTPUTS)}:
            raise ValueError("it lacks members or layers")
        return network


def noise_scale(n_rows: Any) -> Any:
    """The spread and the quantiles are in this unit too, which falls as sampling noise does."""
    return np.sqrt(50 / n_rows)


def evened(error: np.ndarray) -> np.ndarray:
    """An error rate on the scale of the quantiles, where its sampling spread is about constant."""
    return 8 * np.arcsin(np.sqrt(error.clip(0, 1)))


def unevened(value: np.ndarray) -> np.ndarray:
    return np.sin((value / 8).clip(0, np.pi / 2)) ** 2

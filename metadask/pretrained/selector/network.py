"""The selector's meta-model: a committee of small networks over candidates' features.

In each, one network sums up the context, and another reads that summary beside one classifier's
own features. All classifiers share the second, so it carries over to ones that it never met.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from metadask.common.mlp import activations
from metadask.common.model_files import load_meta_model, save_arrays

SHIPPED = Path(__file__).with_name("selector.npz")

EVIDENCE_VERSION = 1
"""Raise it with any change to the default candidates or to their features, and retrain."""

# The outputs for a classifier. The first two are in units of `ERROR_UNIT`.
RELATIVE_ERROR, LOG_SPREAD, ERROR_QUANTILES = 0, 1, slice(2, 5)
N_OUTPUTS = 5
ERROR_UNIT = 0.03
QUANTILES = np.array([0.025, 0.5, 0.975], np.float32)

_KIND = "selector"
# Past this many standard deviations a feature says no more, so that odd tables cannot derail it.
_FURTHEST = 5.0


class Scaling(NamedTuple):
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        flat = values.reshape(-1, values.shape[-1])
        moments = flat.mean(axis=0, dtype="f8"), flat.std(axis=0, dtype="f8") + 1e-4
        return cls(*(moment.astype(np.float32) for moment in moments))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values - self.mean) / self.deviation).clip(-_FURTHEST, _FURTHEST)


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

    def save(self, path: str | PathLike[str]) -> None:
        arrays = {"own": np.array(self.own_scaling), "context": np.array(self.context_scaling)}
        for number, (summary, head, direct) in enumerate(self.members):
            arrays |= {f"{number}/summary/{place}": layer for place, layer in enumerate(summary)}
            # Saved models spell the head "judge".
            arrays |= {f"{number}/judge/{place}": layer for place, layer in enumerate(head)}
            arrays[f"{number}/direct"] = direct
        about = {"members": len(self.members), "evidence": EVIDENCE_VERSION}
        save_arrays(path, _KIND, about, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return load_meta_model(path, _KIND, EVIDENCE_VERSION, cls._of, "metadask train selector")

    @classmethod
    def _of(cls, about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        members = [
            CommitteeMember(
                _layers(arrays, f"{number}/summary/"),
                _layers(arrays, f"{number}/judge/"),
                arrays[f"{number}/direct"],
            )
            for number in range(about["members"])
        ]
        network = cls(Scaling(*arrays["own"]), Scaling(*arrays["context"]), members)
        typical = network.own_scaling.mean[None, None], network.context_scaling.mean[None]
        if {member.forward(*typical)[0].shape for member in members} != {(1, 1, N_OUTPUTS)}:
            raise ValueError("it lacks members or layers")
        return network


def _layers(arrays: Mapping[str, np.ndarray], prefix: str) -> list[np.ndarray]:
    count = sum(name.startswith(prefix) for name in arrays)
    return [arrays[f"{prefix}{place}"] for place in range(count)]


@cache
def shipped_network() -> SelectorNetwork:
    return SelectorNetwork.load(SHIPPED)


def noise_scale(n_rows: Any) -> Any:
    """The spread and the quantiles are in this unit too, which falls as sampling noise does."""
    return np.sqrt(50 / n_rows)


def evened(error: np.ndarray) -> np.ndarray:
    """An error rate on the scale of the quantiles, where its sampling spread is about constant."""
    return 8 * np.arcsin(np.sqrt(error.clip(0, 1)))


def unevened(value: np.ndarray) -> np.ndarray:
    return np.sin((value / 8).clip(0, np.pi / 2)) ** 2

"""The meta-model: from the evidence about a predicted label to the chance that it is right."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from metadask.common.mlp import activations
from metadask.common.model_files import load_meta_model, save_arrays

SHIPPED = Path(__file__).with_name("assessor.npz")

EVIDENCE_VERSION = 1
"""Raise it with any change to the panel or to `Reliability.evidence`, and retrain."""

_KIND = "point assessor"
_FURTHEST = 5.0


def as_matrix(features: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.array(list(features.values()), dtype=float).T


@dataclass(eq=False)
class AssessorNetwork:
    """A few small networks, whose mean corrects the first column: the logit of a blend."""

    centre: np.ndarray
    spread: np.ndarray
    members: list[list[np.ndarray]]

    def inputs(self, evidence: np.ndarray) -> np.ndarray:
        return ((evidence - self.centre) / self.spread).clip(-_FURTHEST, _FURTHEST)

    def chances(self, evidence: np.ndarray) -> np.ndarray:
        inputs = self.inputs(evidence)
        corrections = [activations(layers, inputs)[-1][:, 0] for layers in self.members]
        return expit(evidence[:, 0] + np.mean(corrections, axis=0))

    def save(self, path: str | PathLike[str], about: Mapping[str, Any]) -> None:
        stacks = zip(*self.members, strict=True)
        layers = {f"layer{depth}": np.stack(arrays) for depth, arrays in enumerate(stacks)}
        arrays = {"centre": self.centre, "spread": self.spread, **layers}
        save_arrays(path, _KIND, {**about, "evidence": EVIDENCE_VERSION}, arrays)


def load_network(path: str | PathLike[str] | None) -> AssessorNetwork:
    """The model in a file of ``metadask train assessor``, or else the shipped one."""
    if path is None:
        return _shipped()
    return load_meta_model(path, _KIND, EVIDENCE_VERSION, _network_of, "metadask train assessor")


def _network_of(_about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> AssessorNetwork:
    stacks = [arrays[f"layer{depth}"] for depth in range(len(arrays) - 2)]
    members = [list(layers) for layers in zip(*stacks, strict=True)]
    network = AssessorNetwork(arrays["centre"], arrays["spread"], members)
    typical = network.inputs(network.centre[None])
    if {activations(layers, typical)[-1].shape for layers in members} != {(1, 1)}:
        raise ValueError("it lacks members or layers")
    return network


@cache
def _shipped() -> AssessorNetwork:
    return load_network(SHIPPED)

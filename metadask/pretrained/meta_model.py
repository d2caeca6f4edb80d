"""The weights that were learnt across tables: one file, which serves every shipped estimator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from metadask.common.model_files import load_meta_model, save_arrays
from metadask.pretrained.pooling.network import PoolingNetwork
from metadask.pretrained.selector.network import SelectorNetwork

SHIPPED = Path(__file__).with_name("meta_model.npz")

EVIDENCE_VERSION = 2
"""Raise it with any change to the members or to either network's features, and retrain."""

_KIND = "meta-model"


@dataclass(frozen=True, eq=False)
class MetaModel:
    """`about` says what it was trained on."""

    pooling: PoolingNetwork
    selector: SelectorNetwork
    about: Mapping[str, Any] = field(default_factory=dict)

    def save(self, path: str | PathLike[str]) -> None:
        arrays = {f"pooling/{name}": each for name, each in self.pooling.arrays().items()}
        arrays |= {f"selector/{name}": each for name, each in self.selector.arrays().items()}
        sizes = {"pooling": len(self.pooling.committee), "members": len(self.selector.members)}
        save_arrays(path, _KIND, {**self.about, **sizes, "evidence": EVIDENCE_VERSION}, arrays)

    @classmethod
    def load(cls, path: Any, command: str = "ensemble") -> "MetaModel":
        """The file that a user passed as `model`, or the shipped one for None."""
        if path is None:
            return _shipped()
        return load_meta_model(path, _KIND, EVIDENCE_VERSION, cls._of, f"metadask train {command}")

    @classmethod
    def _of(cls, about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        def part(prefix: str) -> dict[str, np.ndarray]:
            names = [name for name in arrays if name.startswith(prefix)]
            return {name.removeprefix(prefix): arrays[name] for name in names}

        pooling = PoolingNetwork.of(part("pooling/"), about["pooling"])
        return cls(pooling, SelectorNetwork.of(about, part("selector/")), about)


@cache
def _shipped() -> MetaModel:
    return MetaModel.load(SHIPPED)

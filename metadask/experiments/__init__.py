"""The published studies as short declarations."""

from collections.abc import Callable

from metadask.experiments import pseudo_real, synthetic
from metadask.experiments.setting import Reproduction, Setting

EXPERIMENTS: dict[str, Callable[[Setting], Reproduction]] = {
    "gaussian-banana": synthetic.gaussian_banana,
    "difficult": synthetic.difficult,
    "icpr": synthetic.icpr,
    "pseudo-real": pseudo_real.pseudo_real,
    "sample-size": pseudo_real.sample_size,
}

__all__ = ["EXPERIMENTS", "Reproduction", "Setting"]

"""What was learnt across tables about estimating: the intervals and the forecast."""

from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np

from metadask.common.model_files import load_arrays, save_arrays

SHIPPED = Path(__file__).with_name("estimates.npz")

_KIND = "model of estimates"
_ARRAYS_IN_A_NETWORK = 4


@dataclass(frozen=True, eq=False)
class ForecastWeights:
    """A logistic model of the share of the error that more rows can remove.

    Attributes
    ----------
    slopes : on the features less their `centres` and over their `spreads`. The intercept is first.
    doubt : how fast today's interval narrows with more rows, and how unsure the change is
    """

    centres: np.ndarray
    spreads: np.ndarray
    slopes: np.ndarray
    doubt: np.ndarray


@dataclass(frozen=True, eq=False)
class EstimateWeights:
    networks: list[list[np.ndarray]]
    forecast: ForecastWeights

    def save(self, path: str | PathLike[str]) -> None:
        stacks = zip(*self.networks, strict=True)
        layers = {f"layer {depth}": np.array(stack) for depth, stack in enumerate(stacks)}
        save_arrays(path, _KIND, {}, layers | vars(self.forecast))


@cache
def shipped_weights() -> EstimateWeights:
    arrays = load_arrays(SHIPPED, _KIND)[1]
    stacks = [arrays.pop(f"layer {depth}") for depth in range(_ARRAYS_IN_A_NETWORK)]
    return EstimateWeights(list(map(list, zip(*stacks, strict=True))), ForecastWeights(**arrays))

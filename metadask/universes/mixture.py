"""Universes made of other universes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.common.names import look_up
from metadask.universes.base import Draw, GeneratedUniverse, Identity
from metadask.universes.function import Function, is_function
from metadask.universes.generators import GENERATORS

# Multiples of this are spread evenly over (0, 1), so every run of datasets follows the weights.
_GOLDEN_FRACTION = 0.6180339887498949


class Mixture(GeneratedUniverse):
    """Datasets from several generated universes.

    Parameters
    ----------
    components : a list of names, universes and functions, or ``{source name: any of these}``
    weights : numbers, optional
        The components' shares. By default they take turns.

    Examples
    --------
    >>> study = md.Study(md.universes.Mixture(["gaussian", "banana"]), ["lda"])
    >>> [study.dataset(index).source for index in range(3)]
    ['gaussian', 'banana', 'gaussian']
    """

    def __init__(
        self,
        components: Sequence[Any] | Mapping[str, Any],
        *,
        weights: Sequence[float] | None = None,
    ) -> None:
        if isinstance(components, str) or not components:
            raise MetadaskError("A mixture needs a list of one or more universes.")
        if isinstance(components, Mapping):
            self.names = [str(name) for name in components]
            self.components = [_generated(item) for item in components.values()]
        else:
            self.components = [_generated(item) for item in components]
            self.names = [component.name for component in self.components]
        self.weights = None if weights is None else _shares(weights, len(self.components))

    def __repr__(self) -> str:
        return f"Mixture({', '.join(self.names)})"

    @property
    def runs_user_code(self) -> bool:
        return super().runs_user_code or any(each.runs_user_code for each in self.components)

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        return self.components[self._choose(identity.draw)].draw(identity, n_train, n_test)

    def sources(self, draws: np.ndarray) -> np.ndarray:
        return np.array(self.names)[self._choose(draws)]

    def most_classes(self) -> int:
        return max(component.most_classes() for component in self.components)

    def definition(self) -> Any:
        return {
            "class": "Mixture",
            "sources": self.names,
            "components": [component.definition() for component in self.components],
            "weights": self.weights,
        }

    def _choose(self, draws: Any) -> Any:
        if self.weights is None:
            return draws % len(self.components)
        return np.searchsorted(np.cumsum(self.weights)[:-1], (draws + 0.5) * _GOLDEN_FRACTION % 1)


def _generated(component: Any) -> GeneratedUniverse:
    if isinstance(component, str):
        return look_up("generator", component, GENERATORS)()
    universe = Function(component) if is_function(component) else component
    if not isinstance(universe, GeneratedUniverse) or isinstance(universe, Mixture):
        raise MetadaskError(
            f"A mixture takes single generators and functions, not {universe!r}. List a "
            "mixture's own components instead, and give all tables to one Subsample."
        )
    return universe


def _shares(weights: Sequence[float], n_components: int) -> list[float]:
    values = np.asarray(weights, dtype=float)
    if values.shape != (n_components,) or not (np.isfinite(values) & (values > 0)).all():
        raise MetadaskError(f"weights must be {n_components} positive numbers, not {weights!r}.")
    return (values / values.sum()).tolist()

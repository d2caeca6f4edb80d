"""Universes by name."""

import inspect
from collections.abc import Callable
from typing import Any

from metadask.common.errors import MetadaskError
from metadask.common.names import look_up, unknown_name
from metadask.tables import load_tables
from metadask.tables.formats.contents import ReadOptions
from metadask.universes.at_complexity import AtComplexity
from metadask.universes.base import Universe
from metadask.universes.derived import Derived
from metadask.universes.drifting import Drifting
from metadask.universes.function import Function, is_function
from metadask.universes.generators import GENERATORS, Banana, Gaussian
from metadask.universes.mixture import Mixture
from metadask.universes.parzen import Parzen
from metadask.universes.splits import Splits
from metadask.universes.subsample import Subsample

_LOADING_OPTIONS = [
    *inspect.getfullargspec(load_tables).kwonlyargs,
    *("target", "drop"),
    *inspect.signature(ReadOptions).parameters,
]


def _gaussian_banana() -> Mixture:
    """Overlapping Gaussians and noisy bananas in turn, as in Krijthe (2012)."""
    return Mixture([Gaussian(separation=(0, 1)), Banana(noise=(0, 2))])


UNIVERSES: dict[str, Callable[..., Universe]] = {
    "gaussian-banana": _gaussian_banana,
    **GENERATORS,
    "mixture": Mixture,
    "subsample": Subsample,
    "splits": Splits,
    "parzen": Parzen,
    "derived": Derived,
    "drifting": Drifting,
    "at-complexity": AtComplexity,
}


def names() -> list[str]:
    """The names that `get` knows.

    Examples
    --------
    >>> "gaussian-banana" in md.universes.names()
    True
    """
    return list(UNIVERSES)


def get(name: str, /, **options: Any) -> Universe:
    """The universe of that name, made with the options.

    Examples
    --------
    >>> md.universes.get("banana", noise=2)
    Banana(priors='equal', noise=2.0)
    """
    make = look_up("universe", name, UNIVERSES)
    parameters = dict(inspect.signature(make).parameters)
    accepted = [*parameters, *_LOADING_OPTIONS] if parameters.pop("reading", None) else parameters
    for option in options.keys() - accepted:
        raise unknown_name(f"{name} option", option, accepted)
    for option, parameter in parameters.items():
        if parameter.default is parameter.empty and option not in options:
            raise MetadaskError(f"The universe {name!r} needs the option {option!r}.")
    return make(**options)


def resolve(universe: Any) -> Universe:
    """A universe from a name, a universe or a function."""
    if isinstance(universe, Universe):
        return universe
    if isinstance(universe, str):
        return get(universe)
    if is_function(universe):
        return Function(universe)
    raise MetadaskError(
        f"universe must be a name, a Universe or a function f(rng, n) -> (X, y), not a "
        f"{type(universe).__name__}. For tables, use md.universes.Subsample(source)."
    )

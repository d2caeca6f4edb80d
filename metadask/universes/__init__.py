"""Distributions over datasets."""

from metadask.universes.at_complexity import AtComplexity
from metadask.universes.base import Universe
from metadask.universes.derived import Derived
from metadask.universes.drifting import Drifting
from metadask.universes.generators import (
    Banana,
    Circular,
    Difficult,
    Gaussian,
    Highleyman,
    Lithuanian,
)
from metadask.universes.mixture import Mixture
from metadask.universes.parzen import Parzen
from metadask.universes.registry import get, names
from metadask.universes.splits import Splits
from metadask.universes.subsample import Subsample
from metadask.universes.varied import Varied

__all__ = [
    "AtComplexity",
    "Banana",
    "Circular",
    "Derived",
    "Difficult",
    "Drifting",
    "Gaussian",
    "Highleyman",
    "Lithuanian",
    "Mixture",
    "Parzen",
    "Splits",
    "Subsample",
    "Universe",
    "Varied",
    "get",
    "names",
]

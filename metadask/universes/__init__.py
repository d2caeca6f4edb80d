"""Distributions over datasets."""

from metadask.universes.base import Universe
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
from metadask.universes.subsample import Subsample

__all__ = [
    "Banana",
    "Circular",
    "Difficult",
    "Gaussian",
    "Highleyman",
    "Lithuanian",
    "Mixture",
    "Parzen",
    "Subsample",
    "Universe",
    "get",
    "names",
]

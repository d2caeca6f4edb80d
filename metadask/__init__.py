"""Meta-learning studies on a Dask cluster.

Names load on first use, so that ``metadask --help`` does not wait for the numeric stack.
"""

from importlib import import_module
from importlib.metadata import version
from typing import Any

from metadask import _names

__version__ = version("metadask")

_SUBPACKAGES = ("classifiers", "measures", "plots", "selectors", "universes")

__all__ = sorted([*_SUBPACKAGES, *_names.TOP_LEVEL])

globals().update(_names.forward_former_packages())


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"metadask.{name}")
    if name in _names.TOP_LEVEL:
        return _names.load(name)
    raise AttributeError(f"module 'metadask' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

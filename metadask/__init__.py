"""Meta-learning studies on a Dask cluster.

Names load on first use, so that ``metadask --help`` does not wait for the numeric stack.
"""

from importlib import import_module
from importlib.metadata import version
from typing import Any

__version__ = version("metadask")

_SUBPACKAGES = ("classifiers", "measures", "plots", "selectors", "universes")
_HOMES = {
    "BaggingStudy": "combination",
    "Between": "selection",
    "DynamicSelector": "points",
    "EnsembleOutputs": "combination",
    "MetaSelector": "selection",
    "MetadaskError": "common.errors",
    "MetadaskWarning": "common.errors",
    "PointAssessor": "points",
    "PointStudy": "points",
    "SelfTrainer": "points",
    "Study": "selection",
    "StudySelector": "selection",
    "TransformStudy": "combination",
    "compare_combiners": "combination",
    "compare_complexity": "combination",
    "competence": "combination",
    "complexity": "measures",
    "connect": "engine",
    "evaluate": "selection",
    "evaluate_points": "points",
    "load_model": "selection",
    "open_results": "store",
    "read_failures": "store",
    "read_table": "tables",
    "summarise": "report",
    "write_report": "report",
}

__all__ = sorted([*_SUBPACKAGES, *_HOMES])


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"metadask.{name}")
    if name in _HOMES:
        return getattr(import_module(f"metadask.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'metadask' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

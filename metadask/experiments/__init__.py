"""The published studies as short declarations."""

from collections.abc import Callable

from metadask.experiments import (
    combination,
    open_question,
    points,
    pseudo_real,
    selector,
    synthetic,
)
from metadask.experiments.setting import Reproduction, Setting

EXPERIMENTS: dict[str, Callable[[Setting], Reproduction]] = {
    "gaussian-banana": synthetic.gaussian_banana,
    "difficult": synthetic.difficult,
    "icpr": synthetic.icpr,
    "best-selector": synthetic.best_selector,
    "pseudo-real": pseudo_real.pseudo_real,
    "sample-size": pseudo_real.sample_size,
    "bagging": combination.bagging,
    "forest-complexity": combination.forest_complexity,
    "layering": combination.layering,
    "open-question": open_question.open_question,
    "selector": selector.selector,
    "points": points.points,
}

__all__ = ["EXPERIMENTS", "Reproduction", "Setting"]

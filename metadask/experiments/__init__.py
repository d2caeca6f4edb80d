"""The published studies as short declarations."""

from collections.abc import Callable

from metadask.experiments import (
    cheaper,
    combination,
    diversity,
    drift,
    equal_complexity,
    estimators,
    lower_complexity,
    meta_problem,
    open_question,
    points,
    pseudo_real,
    relatives,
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
    "estimators": estimators.estimators,
    "cheaper-than-cv": cheaper.cheaper_than_cv,
    "relatives": relatives.relatives,
    "equal-complexity": equal_complexity.equal_complexity,
    "lower-complexity": lower_complexity.lower_complexity,
    "diversity": diversity.diversity,
    "drift": drift.drift,
    "meta-problem": meta_problem.meta_problem,
    "selector": selector.selector,
    "points": points.points,
}

__all__ = ["EXPERIMENTS", "Reproduction", "Setting"]

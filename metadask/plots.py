"""Plots for papers. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from metadask.report.plots.changes import combiner_change, complexity_change
from metadask.report.plots.confidence import calibration, risk_coverage
from metadask.report.plots.cost import regret_against_cost
from metadask.report.plots.curves import (
    learning_curves,
    regret,
    regret_distribution,
    selection_error,
)
from metadask.report.plots.domains import competence
from metadask.report.plots.examples import examples
from metadask.report.plots.meta_space import meta_space
from metadask.report.plots.ranks import critical_difference

__all__ = [
    "calibration",
    "combiner_change",
    "competence",
    "complexity_change",
    "critical_difference",
    "examples",
    "learning_curves",
    "meta_space",
    "regret",
    "regret_against_cost",
    "regret_distribution",
    "risk_coverage",
    "selection_error",
]

"""Plots for papers. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from metadask.report.changes import combiner_change, complexity_change
from metadask.report.curves import learning_curves, regret, selection_error
from metadask.report.domains import competence
from metadask.report.examples import examples
from metadask.report.meta_space import meta_space
from metadask.report.ranks import critical_difference
from metadask.report.regrets import regret_distribution
from metadask.report.trust import calibration, risk_coverage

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
    "regret_distribution",
    "risk_coverage",
    "selection_error",
]

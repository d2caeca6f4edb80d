"""Plots for papers. Each draws on the matplotlib axes `ax`, or on new ones, and returns them.

- Bands and bars are 95% intervals that resample whole families.
- A plot of one size uses every dataset that is finished at that size. Plots against size, and all
  plots in a report, keep to the tables that are present at every size.
- A random sample of at most 20,000 datasets a size is used, and scatter plots draw 1,500 of them.
- A classifier that failed counts as the majority-class rule. Ranks and learning curves mark it with
  a dagger.
- Series differ in marker as well as in colour, and your ``rcParams`` apply. Legends lie below the
  axes, so give your own figures ``layout="constrained"``. Names are shortened to 36 characters.
"""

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

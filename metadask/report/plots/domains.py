"""Domains of competence: which classifier wins where in measure space."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from metadask.analysis.competence.domains import Competence
from metadask.common.checks import one_of
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import COLOURS, GREY, axes_or_new, dots, legend, literal

_MOST_POINTS = 1_500
_NAMED_WEIGHTS = 3


def competence(
    found: Competence, measures: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Datasets in measure space, marked by the classifier that is truly best on them.

    The seven that win most often are named, and the others share one mark.

    Parameters
    ----------
    found : what `metadask.competence` returned
    measures : two names, optional
        The axes. By default the principal components of all measures' ranks.
    ax : matplotlib axes, optional

    Examples
    --------
    >>> ax = md.plots.competence(md.competence(results, permutations=99), ["N1", "N3"])
    """
    if not isinstance(found, Competence):
        raise MetadaskError("This plot takes what metadask.competence returns.")
    places = _components(found) if measures is None else _chosen(found, measures)
    places, winners = places.iloc[:_MOST_POINTS], found.datasets["winner"].iloc[:_MOST_POINTS]
    ax, handles = axes_or_new(ax, height=5), {}
    shares = found.classifiers["win_share"]
    named = shares.index.isin(shares[shares > 0].nlargest(len(COLOURS)).index)
    for position, (name, share) in enumerate(shares[named].items()):
        marks = dots(ax, places[winners == name].to_numpy(), position, size=26)
        handles[marks] = f"{literal(name)} ({share:.0%})"
    if rest := shares[~named].sum():
        x, y = places[winners.isin(shares.index[~named])].to_numpy().T
        handles[ax.scatter(x, y, s=8, color=GREY, linewidths=0)] = f"others ({rest:.0%})"
    ax.set(xlabel=places.columns[0], ylabel=places.columns[1])
    legend(ax, handles, "Truly best (share of datasets)")
    return ax


def _chosen(found: Competence, measures: Sequence[str]) -> pd.DataFrame:
    if isinstance(measures, str) or len(measures) != 2:
        raise MetadaskError("Give two measures, one for each axis.")
    measures = [one_of("measure", name, list(found.values)) for name in measures]
    return found.values[measures].rename(columns=literal)


def _components(found: Competence) -> pd.DataFrame:
    """Each named after the measures that weigh most in it."""
    labels = {}
    for number, component in enumerate(("pc1", "pc2"), 1):
        weights = found.measures[component]
        heaviest = weights[weights.abs() >= 0.05].sort_values(key=abs, ascending=False)[
            :_NAMED_WEIGHTS
        ]
        terms = [f"{weight:+.1f} {literal(name)}" for name, weight in heaviest.items()]
        labels[component] = "  ".join([f"Component {number}:", *terms])
    return found.datasets[list(labels)].rename(columns=labels)

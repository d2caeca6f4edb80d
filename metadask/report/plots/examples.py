"""A few datasets of a universe, to see what it holds."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.decomposition import PCA

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.report.plots.canvas import axes_or_new, dots, literal, new_figure
from metadask.tables import Preprocessor, Rows
from metadask.universes import Universe
from metadask.universes.base import Identity, LeftOut
from metadask.universes.registry import resolve

_MOST_PANELS = 48
_COLUMNS = 3
_PANEL_INCHES = 2.2


def examples(
    universe: Any, n_datasets: int = 6, *, n_train: int = 100, seed: int = 0, ax: Any = None
) -> np.ndarray:
    """The training rows of a universe's first datasets, a panel each, marked by class.

    More than two features are shown by their first two principal components.

    Parameters
    ----------
    universe : a name, a Universe, or ``f(rng, n) -> (X, y)``
    n_datasets : int
    n_train : int
    seed : int
    ax : matplotlib axes, or an array of them, optional
        Their number then stands for `n_datasets`.

    Returns
    -------
    numpy.ndarray of axes

    Examples
    --------
    >>> md.plots.examples("gaussian-banana", 2).size
    2
    """
    wanted = n_datasets if ax is None else np.size(ax)
    wanted = whole_number("n_datasets", wanted, least=1, most=_MOST_PANELS)
    n_train, seed = whole_number("n_train", n_train, least=2), whole_number("seed", seed, least=0)
    universe = resolve(universe)
    drawn = list(islice(_datasets(universe, wanted, n_train, seed), wanted))
    if not drawn:
        raise MetadaskError(f"No table is large enough for n_train = {n_train}.")
    panels = _panels(len(drawn)) if ax is None else [axes_or_new(each) for each in np.ravel(ax)]
    for panel, (source, rows) in zip(panels, drawn, strict=False):
        _draw(panel, source, rows, standardise=universe.holds_real_rows)
    return np.array(panels, dtype=object)


def _datasets(
    universe: Universe, n_draws: int, n_train: int, seed: int
) -> Iterator[tuple[str, Rows]]:
    for draw, series in product(range(n_draws), sorted(universe.series())):
        with suppress(LeftOut):
            rows = universe.draw(Identity(seed, series, draw), n_train, 1).train
            yield universe.origins(series, np.array([draw]))[0][0], rows


def _panels(count: int) -> list[Axes]:
    columns = min(count, _COLUMNS)
    rows = -(-count // columns)
    figure = new_figure(_PANEL_INCHES * columns, _PANEL_INCHES * rows)
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _draw(ax: Axes, source: str, rows: Rows, *, standardise: bool) -> None:
    X = rows.matrix
    if X is None or standardise:
        X = Preprocessor().fit_transform(rows.raw)
    if X.shape[1] > 2:
        X = PCA(2, random_state=0).fit_transform(X)
        ax.set_xlabel(f"{rows.raw.shape[1]:,} features, projected", fontsize="small")
    X = np.pad(X, [(0, 0), (0, 2 - X.shape[1])])
    for code in np.unique(rows.codes):
        dots(ax, X[rows.codes == code], code)
    ax.set_title(literal(source), fontsize="medium")
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")

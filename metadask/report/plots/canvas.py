"""What all plots share: axes, a palette for the colour-blind, legends and literal text."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from metadask.common.errors import MetadaskError
from metadask.common.wording import printable

# Okabe and Ito's palette without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
GREY = "#767676"
WIDTH = 5.5

# One more than the colours, so that a pair comes back only after 56 series.
_MARKERS = "o^sDvPX*"
_LONGEST_LABEL = 36
_INCHES_PER_LETTER = 0.068

_offscreen = ContextVar("offscreen", default=False)


@contextmanager
def offscreen() -> Iterator[None]:
    """New figures stay unknown to pyplot, so no window opens and no notebook shows them."""
    token = _offscreen.set(True)
    try:
        yield
    finally:
        _offscreen.reset(token)


def new_figure(width: float, height: float) -> Figure:
    if _offscreen.get():
        return Figure((width, height), layout="constrained")
    from matplotlib import pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained")


def axes_or_new(ax: Axes | None, height: float = 4.2) -> Axes:
    if ax is None:
        ax = new_figure(WIDTH, height).add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    if not isinstance(ax, Axes):
        raise MetadaskError(f"ax must be matplotlib axes, not a {type(ax).__name__}.")
    return ax


def style(position: int) -> dict[str, Any]:
    """Series differ in shape as well as in colour."""
    return {"color": COLOURS[position % len(COLOURS)], "marker": _MARKERS[position % len(_MARKERS)]}


def marked(name: Any, failures: pd.Series) -> str:
    """A classifier's name, with a dagger and the count if it is among the `failures`."""
    return literal(name) + (f" † {failures[name]:,}\u00d7" if name in failures.index else "")


def failure_note(failures: pd.Series) -> str:
    """A further line for an axis label, if a name is `marked`."""
    return "\n† failed so many times, and then counts as the majority-class rule" * bool(
        len(failures)
    )


def literal(name: Any, longest: int = _LONGEST_LABEL) -> str:
    """A name that fits in a plot, and that matplotlib does not read as mathematics."""
    text = printable(str(name))
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")


def legend(ax: Axes, handles: Mapping[Any, str], title: str | None = None) -> None:
    """Labels by artist, below the axes, where they hide no data."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    room = 1.15 * figure.get_figwidth() * ax.get_position(original=True).width
    entry = 0.55 + _INCHES_PER_LETTER * max(map(len, handles.values()), default=0)
    ax.legend(
        list(handles),
        list(handles.values()),
        title=title,
        ncols=max(1, int(room / entry)),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -0.5, figure.dpi_scale_trans),
        frameon=False,
        fontsize="small",
        title_fontsize="small",
    )


def dots(ax: Axes, points: np.ndarray, position: int, size: float = 18) -> Any:
    x, y = points.T
    return ax.scatter(x, y, s=size, alpha=0.8, linewidths=0, **style(position))


def name_rows(ax: Axes, names: list[Any], longest: int = _LONGEST_LABEL) -> None:
    """Label the rows 0, 1, ... from the top."""
    ax.set_yticks(range(len(names)), [literal(name, longest) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)

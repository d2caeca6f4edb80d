"""The plots of the page on one model. They are small, so that a phone can show their words."""

from matplotlib.axes import Axes

from metadask.pretrained.meta_ensemble.diagnostics import Diagnostics
from metadask.report.plots.canvas import COLOURS, GREY, literal, name_rows, new_figure

_WIDTH = 4.4
_DASHES = ("-", "--", "-.")


def roc(found: Diagnostics) -> Axes:
    ax, curves = _unit_square(), found.roc_curves()
    lines = [
        ax.plot(*curve, color=COLOURS[place], linestyle=_DASHES[place % 3], clip_on=False)[0]
        for place, curve in enumerate(curves.values())
    ]
    labels = list(map(literal, curves))
    if (point := found.operating_point()) is not None:
        lines = ax.plot(*point, "o", color=COLOURS[4], clip_on=False)
        labels = ["at the threshold"]
    ax.legend(lines, labels, loc="lower right", frameon=False, fontsize="small")
    ax.set(xlabel="False alarms (1 \N{MINUS SIGN} specificity)", ylabel="Found (sensitivity)")
    return ax


def calibration(found: Diagnostics) -> Axes:
    ax, bins = _unit_square(), found.calibration()
    ax.vlines(bins["chance"], bins["low"], bins["high"], color=COLOURS[0], alpha=0.4)
    ax.plot(bins["chance"], bins["share"], "o-", color=COLOURS[0], linewidth=1, clip_on=False)
    ax.set(xlabel="Predicted probability", ylabel="How often it came true")
    return ax


def importance(found: Diagnostics, most: int) -> Axes:
    top = found.model.importance()[:most]
    ax, rows = _axes(0.9 + 0.25 * len(top)), range(len(top))
    colours = [COLOURS[0] if low > 0 else GREY for low in top["low"]]
    ax.axvline(0, color=GREY, linestyle=":", linewidth=1)
    ax.hlines(rows, top["low"], top["high"], color=colours)
    faces = [COLOURS[0] if low > 0 else "white" for low in top["low"]]
    ax.scatter(top["importance"], rows, facecolors=faces, edgecolors=colours, zorder=3)
    name_rows(ax, top.index.tolist(), longest=24)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel("Fall in true-class probability")
    return ax


def forecast(found: Diagnostics) -> Axes:
    ax, table = _axes(3.0), found.forecast
    ax.fill_between(table.index, table["low"], table["high"], color=COLOURS[0], alpha=0.15, lw=0)
    ax.plot(table.index, table["error"], "o-", color=COLOURS[0])
    ax.set(xlabel="Rows to learn from", ylabel="Wrong predictions", ylim=(0, None))
    ax.set_xticks(table.index[[0, 2, 3, 4]])
    ax.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    ax.yaxis.set_major_formatter(_percent)
    return ax


def _percent(share: float, _position: float) -> str:
    return f"{100 * share:g}%"


def _axes(height: float) -> Axes:
    ax = new_figure(_WIDTH, height).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _unit_square() -> Axes:
    ax = _axes(4.0)
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_percent)
    return ax

"""Classes with too few rows, or subjects, to learn from or to judge by."""

import numpy as np

from metadask.common.wording import counted, listed, quoted
from metadask.tables.guards.caution import RARE_CLASS, Caution
from metadask.tables.guards.screened import Screened

_FEWEST = 5
# So few are too few as well, if the commonest class has ten times as many.
_FEWEST_IF_OUTNUMBERED = 10


def rare_classes(table: Screened) -> list[Caution]:
    sizes, unit = np.bincount(table.y), "row"
    is_rare = (sizes < _FEWEST) | ((sizes < _FEWEST_IF_OUTNUMBERED) & (10 * sizes < sizes.max()))
    if not is_rare.any() and table.groups is not None and table.groups.max() >= 2 * _FEWEST:
        pairs = np.unique(table.y * len(table) + table.groups)
        sizes, unit = np.bincount(pairs // len(table)), "subject"
        is_rare = sizes < _FEWEST
    if not is_rare.any():
        return []
    rare, most = table.classes[is_rare], counted(sizes[is_rare].max(), unit)
    problem = f"Class {quoted(rare[0])} has only {most}, too few to learn it or to judge it by."
    if len(rare) > 1:
        problem = f"The classes {listed(rare)} have at most {most} each, too few to judge them by."
    remedy = "Collect more" if len(sizes) == 2 else "Collect more, or merge related classes"
    remedy += ". To make every class count alike, "
    return [
        Caution(
            RARE_CLASS,
            [],
            problem,
            f"{remedy}set metric='balanced_error'.",
            f"{remedy}add --metric balanced_error.",
        )
    ]

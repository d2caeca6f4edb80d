"""A table that changes from its first rows to its last, so that later rows may differ again."""

import numpy as np

from metadask.common.wording import listed, quoted
from metadask.tables.guards.caution import DRIFT, Caution
from metadask.tables.guards.screened import Screened

_FEWEST_ROWS = 40
# A change must be large, and so many standard errors that no shuffled table shows it.
_LEAST_Z = 4.5
_LEAST_TREND, _LEAST_SHARE_CHANGE, _LEAST_LINK_CHANGE = 0.6, 0.4, 0.7


def drift(table: Screened, blamed: set[str]) -> list[Caution]:
    if len(table) < _FEWEST_ROWS or _is_sorted_by_class(table):
        return []
    is_free = np.array([name not in blamed for name in table.X.columns[table.places]])
    keys = table.is_sorted & is_free
    is_date = np.array([dtype.kind == "M" for dtype in table.X.dtypes])[table.places]
    # Sorting by a measurement moves everything that goes with it, and says nothing of time.
    if (keys & ~is_date).any() and not (keys & is_date).any() and not _is_counter(table, keys):
        return []
    is_free &= ~keys & ~is_date
    change = _trend(table, is_free) or _class_shares(table) or _links(table, is_free)
    if not change:
        return []
    problem = (
        f"{change} If the rows are in order of time or place, new rows may differ again, and the "
        "estimates are then too good."
    )
    return [
        Caution(
            DRIFT,
            [],
            problem,
            "Pass each row's period or batch to fit as groups=.",
            "Name a column of periods or batches with --group.",
        )
    ]


def _is_counter(table: Screened, keys: np.ndarray) -> bool:
    """Whether a key rises in equal steps, as a day or a year does."""
    steps = np.diff(table.values[:, table.places[keys]], axis=0).T
    return any(len(moves := each[each != 0]) >= 5 and np.ptp(moves) == 0 for each in steps)


def _trend(table: Screened, is_free: np.ndarray) -> str:
    position = np.arange(len(table), dtype=np.float64)
    position -= (np.bincount(table.y, position) / np.bincount(table.y))[table.y]
    trend = np.abs(position @ table.within_classes) / max(position.std(), 1) / len(table)
    # Labels have no order, and a file with one label and then the other is merely sorted.
    is_measured = ~table.is_text[table.places] & (table.codes.max(axis=0) > 1)
    drifting = is_free & is_measured & (trend > max(_LEAST_TREND, _LEAST_Z / np.sqrt(len(table))))
    if not drifting.any():
        return ""
    return f"The values of {listed(table.names(drifting))} drift down the table."


def _is_sorted_by_class(table: Screened) -> bool:
    return bool((table.y[1:] != table.y[:-1]).sum() < 3 * len(table.classes))


def _class_shares(table: Screened) -> str:
    third, n_classes = len(table) // 3, len(table.classes)
    early, late = (np.bincount(y, minlength=n_classes) / third for y in _ends(table.y, third))
    label = np.abs(late - early).argmax()
    mean = (early[label] + late[label]) / 2
    least = max(_LEAST_SHARE_CHANGE, _LEAST_Z * np.sqrt(2 * mean * (1 - mean) / third))
    if abs(late - early)[label] < least:
        return ""
    return (
        f"The classes drift down the table: {quoted(table.classes[label])} makes up "
        f"{early[label]:.0%} of the first third and {late[label]:.0%} of the last."
    )


def _links(table: Screened, is_free: np.ndarray) -> str:
    """Columns that go with the commonest class in one way at first, and in another later."""
    half, is_common = len(table) // 2, table.y == np.bincount(table.y).argmax()
    if any(min(each.sum(), (~each).sum()) < 10 for each in _ends(is_common, half)):
        return ""
    early, late = map(_correlations, _ends(table.codes, half), _ends(is_common, half))
    least = max(_LEAST_LINK_CHANGE, _LEAST_Z * np.sqrt(2 / half))
    if not (changed := is_free & (np.abs(late - early) > least)).any():
        return ""
    return f"The link between the class and {listed(table.names(changed))} drifts down the table."


def _ends(rows: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    return rows[:size], rows[-size:]


def _correlations(cells: np.ndarray, target: np.ndarray) -> np.ndarray:
    covariances = (target - target.mean()) @ cells / len(target)
    return covariances / np.maximum(cells.std(axis=0) * target.std(), 1e-9)

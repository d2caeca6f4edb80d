"""Columns that new rows will not have, or not in the same way: leaks and identifiers."""

import numpy as np
import pandas as pd

from metadask.tables.column_warnings import LEAKING, columns_named, suspect_columns
from metadask.tables.guards.caution import IDENTIFIER, LEAK, Caution, flag
from metadask.tables.guards.screened import Screened

_FEWEST_ROWS = 30
_FEWEST_COLUMNS = 4
# As shares of the mistakes that guessing makes: at most for a leak, at least for all the others.
# A fine measurement can honestly be very good, so more is asked of it than of a few values.
_FEW_VALUES_MISTAKES, _MEASUREMENT_MISTAKES, _OTHERS_MISTAKES = 0.1, 0.04, 0.4


def leaking_columns(table: Screened, blamed: set[str]) -> list[Caution]:
    suspects = suspect_columns(table.X, pd.Series(table.y))
    if not suspects.get(LEAKING):
        suspects["like a leak, as it alone nearly gives the class away"] = _far_ahead(table)
    found = []
    for what, names in suspects.items():
        if names := [name for name in names if name not in blamed]:
            found.append(_caution(what, names))
            blamed = blamed | set(names)
    return sorted(found, key=lambda each: each.kind != LEAK)


def _caution(what: str, names: list[str]) -> Caution:
    kind, them = LEAK if "class away" in what else IDENTIFIER, "it" if len(names) == 1 else "them"
    remedy = f"Leave {them} out"
    if kind == LEAK:
        remedy = f"If new rows will not have {them} before their class is known, leave {them} out"
    problem = f"{columns_named(names)} looks {what}."
    return Caution(kind, names, problem, f"{remedy} of X.", f"{remedy} with {flag('drop', names)}.")


def _far_ahead(table: Screened) -> list[str]:
    """A column that is nearly the class where no other comes close, as real measurements do."""
    guessing = len(table) - np.bincount(table.y).max()
    if len(table) < _FEWEST_ROWS or len(table.places) < _FEWEST_COLUMNS or guessing < 10:
        return []
    mistakes = _mistakes(table) / guessing
    first, second = np.argsort(mistakes)[:2]
    most = _FEW_VALUES_MISTAKES if _has_few_values(table)[first] else _MEASUREMENT_MISTAKES
    is_leak = mistakes[first] <= most and mistakes[second] >= _OTHERS_MISTAKES
    return table.names(np.array([first])) if is_leak else []


def _has_few_values(table: Screened) -> np.ndarray:
    return table.codes.max(axis=0) < min(2 * len(table.classes), len(table) / 5)


def _mistakes(table: Screened) -> np.ndarray:
    """Of each column alone: by its values if they are few, else by ranges of them."""
    n_classes, mistakes = len(table.classes), []
    kinds = _has_few_values(table), table.is_text[table.places]
    for codes, has_few, is_text in zip(table.codes.T, *kinds, strict=True):
        if has_few:
            n_values = codes.max() + 1
            counts = np.bincount(codes * n_classes + table.y, minlength=n_values * n_classes)
            mistakes.append(len(table) - counts.reshape(-1, n_classes).max(axis=1).sum())
        else:
            mistakes.append(len(table) if is_text else _mistakes_by_range(codes, table.y))
    return np.array(mistakes)


def _mistakes_by_range(codes: np.ndarray, y: np.ndarray) -> int:
    """Each class gets one range, in the order of the classes' means."""
    right = np.zeros(codes.max() + 2)
    for label in np.argsort(np.bincount(y, codes) / np.bincount(y)):
        below = np.bincount(codes[y == label] + 1, minlength=len(right)).cumsum()
        right = below + np.maximum.accumulate(right - below)
    return int(len(y) - right[-1])

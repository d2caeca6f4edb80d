"""scikit-learn's splitters, asked so that they always give the same rows, and checked."""

import copy
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from metadask.common.errors import MetadaskError


def as_splitter(spec: Any) -> Any:
    """A copy of a splitter, or one that gives a list's ``(train, test)`` pairs of rows."""
    if isinstance(spec, type):
        raise MetadaskError(f"Pass a splitter, {spec.__name__}(), not its class.")
    if isinstance(spec, str) or not (hasattr(spec, "split") or isinstance(spec, Iterable)):
        raise MetadaskError(f"{spec!r} is no splitter. Pass one such as StratifiedKFold(5).")
    return copy.deepcopy(check_cv(spec))


def is_open_splitter(value: Any) -> bool:
    """Whether it is a splitter that shuffles, and has no seed."""
    is_splitter = hasattr(value, "get_n_splits") and not isinstance(value, type)
    is_open = getattr(value, "random_state", 0) is None
    return is_splitter and is_open and getattr(value, "shuffle", True)


def is_own_splitter(splitter: Any) -> bool:
    return not type(splitter).__module__.startswith("sklearn.")


def checked_splits(
    splitter: Any, X: Any, y: np.ndarray, groups: np.ndarray | None, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training and test rows of each split. An open `random_state` is set to `seed`."""
    name, number = type(splitter).__name__.lstrip("_"), -1
    for number, (kept, held) in enumerate(_splits(name, splitter, X, y, groups, seed)):
        if not (len(kept) and len(held)):
            raise MetadaskError(
                f"{name} leaves the {'test' if len(kept) else 'training'} fold of split {number} "
                f"empty, with {len(y):,} rows. Use fewer splits or another splitter."
            )
        if np.isin(held, kept).any():
            raise MetadaskError(f"{name} both trains and tests on some rows in split {number}.")
        yield kept, held
    if number < 0:
        raise MetadaskError(f"{name} gives no split of {len(y):,} rows.")


def _splits(
    name: str, splitter: Any, X: Any, y: np.ndarray, groups: np.ndarray | None, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    splitter, rows = copy.deepcopy(splitter), np.arange(len(y))  # A RandomState would move on.
    if is_open_splitter(splitter):
        splitter.random_state = seed % 2**32

    def positions(part: Any) -> np.ndarray:
        return rows[np.asarray(part)] if len(part) else rows[:0]

    def pairs() -> Iterator[Any]:
        yield from splitter.split(X, y, groups)

    found = pairs()
    try:
        while True:
            # They warn of small classes and unused groups, for every dataset again.
            with warnings.catch_warnings(action="ignore"):
                if (pair := next(found, None)) is None:
                    return
            kept, held = pair
            yield positions(kept), positions(held)
    except (ValueError, IndexError, TypeError) as error:
        raise MetadaskError(f"{name} cannot split {len(y):,} rows: {error}") from error


def divides_a_group(kept: np.ndarray, held: np.ndarray, groups: np.ndarray | None) -> bool:
    return groups is not None and bool(np.isin(groups[held], groups[kept]).any())

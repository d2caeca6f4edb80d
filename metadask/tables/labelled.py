"""From parsed contents to features and labels: which column is which."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.common.wording import counted, listed, option, quoted
from metadask.tables.cells.dates import as_days, is_date_name
from metadask.tables.cells.spellings import Names, merged_classes
from metadask.tables.column_warnings import advice
from metadask.tables.columns import CATEGORY, assembled
from metadask.tables.formats.contents import LABELS, Contents, ReadOptions, Values, as_list, hinting
from metadask.tables.target import FEW_CLASSES, binned, check_target

GIVEN, DECLARED, LAST = "as asked", "declared by the file", "the last column"

_POSITION = re.compile(r"\s*(-?\d{1,18})(\.0)?\s*")


@dataclass
class Labelled:
    """A table that was read, and how."""

    X: pd.DataFrame
    y: pd.Series
    groups: Values | None
    format: str
    target_rule: str
    dropped: list[str]
    n_unlabelled: int


def labelled(
    contents: Contents,
    target: Any,
    drop: Any,
    options: ReadOptions,
    notes: list[str],
    group: Any = None,
    bins: int | None = None,
) -> Labelled:
    finder = Finder(contents)
    dropped = finder.positions(drop)
    grouping = set() if group is None else {finder.position(group)}
    place, rule = _target(finder, target, dropped | grouping)
    forced = dict.fromkeys(finder.positions(options.categorical), CATEGORY)
    y = pd.Series(contents.column(place, forced.get(place, LABELS)), name=contents.names[place])
    known = y.notna().to_numpy()
    y = y[known].reset_index(drop=True)
    with hinting(contents.hint):
        y = _checked(y if bins is None or place in forced else binned(y, bins, notes), rule)
    if not known.all():
        notes.append(f"Left out {counted((~known).sum(), 'row')} with no {quoted(y.name)} label.")
    if no_inputs := finder.positions(contents.unused) - {place, *dropped, *grouping}:
        left_out = listed(contents.names[p] for p in sorted(no_inputs))
        notes.append(f"Left out {left_out}, which the file does not list under @inputs.")
    unused = {place, *dropped, *grouping, *no_inputs}
    features = {p: forced.get(p) for p in range(len(contents.names)) if p not in unused}
    if not features:
        raise MetadaskError(f"No column is left beside the target {quoted(y.name)}.")
    X = frame_of(contents, features, known)
    if not options.release_1:
        _convert_day_numbers(X, notes)
        if place not in forced:
            y = merged_classes(y, notes, f"name the target under {option('categorical')}")
    notes.extend(advice(X, y))
    groups = contents.column(grouping.pop(), CATEGORY)[known] if grouping else None
    names = [contents.names[p] for p in sorted(dropped)]
    return Labelled(X, y, groups, contents.format, rule, names, int((~known).sum()))


def frame_of(
    contents: Contents, kinds: Mapping[int, str | None], rows: np.ndarray | None = None
) -> pd.DataFrame:
    """The columns at the positions in `kinds`, and the `rows` of a mask."""
    values = [contents.column(place, kind) for place, kind in kinds.items()]
    if rows is not None and not rows.all():
        values = [_masked(column, rows) for column in values]
    others = {p: column for p, column in enumerate(values) if column.dtype.kind != "f"}
    numbers = [column for column in values if column.dtype.kind == "f"]
    block = np.array(numbers).reshape(len(numbers), len(values[0])).T
    return assembled(block, others, [contents.names[place] for place in kinds])


def _convert_day_numbers(X: pd.DataFrame, notes: list[str]) -> None:
    for name in filter(is_date_name, X.columns.tolist()):
        if X[name].dtype.kind == "f" and (dates := as_days(X[name].to_numpy())) is not None:
            X[name] = dates
            notes.append(
                f"Column {quoted(name)} was read as a spreadsheet's day numbers, from "
                f"{X[name].min():%Y-%m-%d} to {X[name].max():%Y-%m-%d}."
            )


def _masked(column: Values, rows: np.ndarray) -> Values:
    kept = column[rows]
    return kept.remove_unused_categories() if isinstance(kept, pd.Categorical) else kept


def _target(finder: "Finder", target: Any, unused: set[int]) -> tuple[int, str]:
    names, outputs = finder.contents.names, finder.contents.outputs
    if target is not None:
        place = finder.position(target)
        if place in unused:
            raise MetadaskError(f"The target {quoted(names[place])} is also dropped or a group.")
        return place, GIVEN
    if len(outputs) > 1:
        raise MetadaskError(
            f"The file declares several targets, {listed(outputs)}. Choose with {option('target')}."
        )
    if outputs and (declared := finder.named(outputs[0])) is not None and declared not in unused:
        return declared, DECLARED
    if len(unused) == len(names):
        raise MetadaskError("Every column is dropped.")
    return max(set(range(len(names))) - unused), LAST


def _checked(y: pd.Series, rule: str) -> pd.Series:
    try:
        check_target(y)
    except MetadaskError as error:
        why = "" if rule == GIVEN else f" It is {rule}."
        remedy = f"Choose another with {option('target')}."
        if 1 < y.nunique() <= max(FEW_CLASSES, len(y) // 5):
            remedy += f" If its values are classes, name it under {option('categorical')}."
        raise MetadaskError(f"{error}{why} {remedy}") from error
    return y.astype(np.int64) if y.dtype.kind == "f" and y.abs().max() < 2**63 else y


class Finder(Names):
    """Finds a file's columns by name, by a name in another case, or by position."""

    def __init__(self, contents: Contents) -> None:
        super().__init__(contents.names)
        self.contents = contents

    def position(self, column: Any) -> int:
        names = self.contents.names
        if isinstance(column, str):
            if (place := self.named(column)) is not None:
                return place
            if not (number := _POSITION.fullmatch(column)):
                with hinting(self.contents.hint):
                    raise self._unknown(column)
            column = number[1]
        elif isinstance(column, bool) or not isinstance(column, Integral):
            raise MetadaskError(f"A column is given by name or position, not as {column!r}.")
        if not -len(names) <= int(column) < len(names):
            raise MetadaskError(
                f"There is no column {column}: positions run from 0 to {len(names) - 1:,}."
            )
        return int(column) % len(names)

    def positions(self, columns: Iterable[Any]) -> set[int]:
        """As `position`, for several. Text that names no column may list some, with commas."""
        parts = []
        for column in as_list(columns):
            is_list = isinstance(column, str) and self.named(column) is None
            parts += [part for part in column.split(",") if part.strip()] if is_list else [column]
        return set(map(self.position, parts))

    def _unknown(self, name: str) -> MetadaskError:
        if self.contents.has_header:
            return unknown_name("column", name, self.contents.names)
        return MetadaskError(
            f"Unknown column {name!r}: the file seems to have no header, so its columns go by "
            "position, from 0. If its first row holds names, pass --header (header=True in Python)."
        )

"""The rules for a file's cells, applied to a table that is given in Python."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from metadask.common.errors import MetadaskError, MetadaskWarning, warn
from metadask.common.wording import counted, listed, quoted
from metadask.tables import columns
from metadask.tables.cells.dates import from_day_numbers
from metadask.tables.cells.inference import Typist
from metadask.tables.cells.spellings import clean, known_spellings, merged_classes, near_twins
from metadask.tables.column_warnings import advice, odd_cells
from metadask.tables.columns import CATEGORY, DATE, NUMBER
from metadask.tables.formats.contents import ReadOptions, Values
from metadask.tables.formats.totals import is_sum

MISSING = frozenset(ReadOptions().missing_spellings)

_EXAMPLES = 50
_MOST_WARNINGS = 10
_OPTION_SENTENCE = re.compile(r"(?<=\.) [A-Z][^.]*= in Python\).*")


def typed_text(frame: pd.DataFrame, notes: list[str]) -> tuple[pd.DataFrame, dict[int, list[str]]]:
    """The frame with its text read as in a file, and examples of what became numbers or dates.

    A column of the category dtype is left as it is.
    """
    typed, examples = {}, {}
    for place, dtype in enumerate(frame.dtypes.tolist()):
        if dtype.kind in "biufmM" or isinstance(dtype, pd.CategoricalDtype):
            continue
        column = frame.iloc[:, place]
        if columns.column_kinds(column.to_frame()) == [CATEGORY]:
            typed[place] = values = _typed(column, notes)
            if not isinstance(values, pd.Categorical):
                labels = columns.categories(column[pd.notna(values)])[1]
                examples[place] = labels[:: len(labels) // _EXAMPLES + 1]
    if examples:
        notes.append(
            f"The text in {listed(frame.columns[list(examples)])} was read as numbers or dates. "
            "A column of the category dtype is kept as it is."
        )
    return _replaced(frame, typed), examples


def _typed(column: pd.Series, notes: list[str]) -> Values:
    as_given = columns.categorical(column)
    labels = as_given.categories.tolist()
    # Nothing but digits is text on purpose, as postcodes are.
    if all(map(str.isdecimal, labels)):
        notes += columns.numbers_as_text(column.name, labels)
        return as_given
    try:
        return Typist(ReadOptions(), notes, []).typed(str(column.name), _cells(column, []), None)
    except MetadaskError as doubt:
        notes.append(f"{without_options(str(doubt))} It counts as categories until you convert it.")
        return as_given


def as_trained(
    frame: pd.DataFrame,
    kinds: list[str],
    categories: list[list[str]],
    examples: dict[int, list[str]],
    notes: list[str],
) -> pd.DataFrame:
    """New rows, with each column of the kind and in the spellings that it had in training."""
    typed: dict[int, Any] = {}
    for place, (kind, dtype) in enumerate(zip(kinds, frame.dtypes.tolist(), strict=True)):
        if kind == CATEGORY:
            typed[place] = known_categories(frame.iloc[:, place], categories[place], notes)
        elif dtype.kind not in ("biufm" if kind == NUMBER else "M"):
            column = frame.iloc[:, place]
            if (found := columns.column_kinds(column.to_frame())[0]) != kind:
                typed[place] = _converted(column, found, kind, examples.get(place, []), notes)
    return _replaced(frame, typed)


def known_categories(column: pd.Series, known: list[str], notes: list[str]) -> pd.Categorical:
    """The column with TRUE as True and 1.0 as 1, where training spelt them so."""
    codes, labels = columns.categories(column)
    novel = set(labels).difference(known)
    meant: dict[str, str | None] = {text: None for text in novel if clean(text) in MISSING}
    meant |= known_spellings(novel, known)
    if unseen := sorted(novel.difference(meant)):
        notes.append(
            f"Column {quoted(column.name)} has categories unseen in training: {listed(unseen)}."
        )
    return pd.Categorical([meant.get(text, text) for text in labels]).take(codes, allow_fill=True)


def _converted(
    column: pd.Series, found: str, kind: str, examples: list[str], notes: list[str]
) -> np.ndarray:
    """Training's examples are read along with the cells, to settle the unit and the date order."""
    typist = Typist(ReadOptions(), [] if examples else notes, [])
    subject = f"Column {quoted(column.name)}"
    if found == NUMBER and kind == DATE:
        values = from_day_numbers(columns.numbers(column))
        notes.append(f"{subject} has numbers where dates belong; read as a spreadsheet's days.")
    else:
        try:
            values = typist.of_kind(str(column.name), _cells(column, examples), kind)
        except MetadaskError as doubt:
            raise MetadaskError(f"{without_options(str(doubt))} Convert it first.") from None
        values, as_before = np.split(values, [len(column)])
        if pd.isna(as_before).any():
            raise MetadaskError(f"{subject} is not written as in training: {listed(examples)}.")
    texts = column[pd.isna(values)].dropna().astype(object).map(columns.label)
    lost = list(filter(typist.is_value, texts))
    if lost:
        strays = listed(dict.fromkeys(lost))
        message = f"{subject} should hold {kind}s, but has {strays}"
        if len(lost) > pd.notna(values).sum() + len(examples):
            raise MetadaskError(f"{message}.")
        notes.append(f"{message} in {counted(len(lost), 'cell')}; read as missing.")
    return values


def _cells(column: pd.Series, more: list[str]) -> pa.ChunkedArray:
    codes, labels = columns.categories(column)
    cells = pa.array(labels, pa.string()).take(pa.array(codes, mask=codes < 0))
    return pa.chunked_array([cells, pa.array(more, pa.string())])


def _replaced(frame: pd.DataFrame, values: dict[int, Any]) -> pd.DataFrame:
    if values:
        frame = frame.copy(deep=False)
        for place, column in values.items():
            frame.isetitem(place, column)
    return frame


def checked_labels(y: pd.Series, notes: list[str]) -> pd.Series:
    """Spellings of one class are merged, unless the category dtype declares them."""
    texts = [each for each in y.unique()[:1000] if isinstance(each, str)]
    if odd := [text for text in texts if clean(text) in MISSING or text == y.name]:
        notes.append(
            f"The labels {listed(odd)} count as classes. If they mark gaps or a repeated header, "
            "remove their rows."
        )
    if isinstance(y.dtype, pd.CategoricalDtype):
        notes += near_twins("y" if y.name is None else y.name, texts)
    elif texts:
        return merged_classes(y, notes, "give y the category dtype")
    return y


def table_advice(X: pd.DataFrame, y: pd.Series | None) -> list[str]:
    """What the commands would say of a typed frame's cells and last row; with `y`, of columns."""
    numbers = X.select_dtypes("float64").to_numpy()
    found = odd_cells(X) if y is None else advice(X, y)
    if is_sum(numbers[-1], numbers[:-1]):
        found.append("The last row holds the sums of the others. Remove it if it is no record.")
    return found


def as_read(X: Any, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """The table with its text read and its labels' spellings merged, aloud."""
    notes: list[str] = []
    table = typed_text(columns.as_frame(X), notes)[0], checked_labels(y, notes)
    report(notes)
    return table


def report(notes: list[str]) -> None:
    for note in notes[:_MOST_WARNINGS]:
        warn(without_options(note))
    if len(notes) > _MOST_WARNINGS:
        warn(f"The table draws {counted(len(notes) - _MOST_WARNINGS, 'more warning')}.")


def without_options(message: str) -> str:
    """An estimator has no options of reading to recommend."""
    return _OPTION_SENTENCE.sub("", message)


@contextmanager
def already_reported() -> Iterator[None]:
    """For reading rows again, in a fold or in a pipeline, after their warnings were given."""
    with warnings.catch_warnings():
        patterns = "Column |In column |In ['\"]|Infinite cells |The text in |The table draws "
        warnings.filterwarnings("ignore", patterns, MetadaskWarning)
        yield

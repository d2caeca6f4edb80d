"""Reading one file: a labelled table, or new rows for a fitted model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from metadask.common.errors import MetadaskError, warn
from metadask.common.wording import counted, listed, option, quoted
from metadask.tables.cells.spellings import folded
from metadask.tables.columns import CATEGORY, label
from metadask.tables.formats.contents import Contents, ReadOptions, hinting
from metadask.tables.formats.registry import read_contents
from metadask.tables.in_memory import known_categories
from metadask.tables.labelled import LAST, Finder, Labelled, frame_of, labelled
from metadask.tables.training_columns import TrainingColumns

_MOST_WARNINGS = 10


def read_table(
    path: str | os.PathLike[str], target: str | int | None = None, drop: Any = (), **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a classification table from a file.

    It may be delimited text, ARFF, KEEL, Parquet, a workbook, or a data file of SPSS, Stata or
    SAS, and it may be gzipped. Rows with no label are left out, with a warning.

    Parameters
    ----------
    path : str or path
    target : str or int, optional
        The class column, by name or by position from 0. By default the one that the file
        declares, else the last, with a warning that names it.
    drop : list of str or int
        Columns to leave out.
    **options
        For a file that is ambiguous:

        - ``encoding``: of text that is not UTF-8.
        - ``sep``: one character, ``"tab"``, or ``"space"`` for any run of blanks.
        - ``decimal``: ``"."`` or ``","``.
        - ``header``: whether the first row holds names.
        - ``skip_rows``: how many lines lie above the table.
        - ``skip_footer``: how many lie below it. With any value, totals and notes are not sought.
        - ``sheet``: of a workbook, by name or by position from 0.
        - ``missing``, ``not_missing``: spellings to add to, or take from, those of a missing cell.
        - ``categorical``: columns to keep as categories, whatever they look like.
        - ``date_format``: as for ``strptime``.
        - ``release_1``: read as release 1 did, for the sake of a store that it made.

    Returns
    -------
    X : DataFrame
        Columns of float64, category and datetime64. With no header they are named "0", "1", ...
    y : Series
        Whole numbers or categories, named after its column.

    Notes
    -----
    Names of columns may be given in any case. Labels such as "ill", "Ill" and "ILL" are one class,
    in the commonest spelling, with a warning. Single letters, genotypes such as "Aa" and "aa", and
    words such as "had" and "hAd" stay apart, as do all labels of a target that is named under
    ``categorical``.

    A target is refused if it has fractions, dates, one class, or more than 20 values of which most
    are rare. Three kinds of feature are kept but draw a warning: identifiers, free text, and a
    column that alone gives the class away. These checks are heuristics on at most 1,000 rows.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("flowers.csv").write_text("id;length;Class\\n1;4,5;a\\n2;n/a;b\\n3;6,25;b\\n")
    >>> X, y = md.read_table("flowers.csv", target="class", drop=["id"])
    >>> X["length"].tolist(), y.tolist()
    ([4.5, nan, 6.25], ['a', 'b', 'b'])
    """
    notes: list[str] = []
    table = read_labelled(path, target, drop, options, notes)
    if table.target_rule == LAST:
        warn(f"The target is the last column, {quoted(table.y.name)}. Set {option('target')}.")
    _warn_of(notes, path)
    return table.X, table.y


def read_labelled(
    path: str | os.PathLike[str], target: Any, drop: Any, given: dict[str, Any], notes: list[str]
) -> Labelled:
    options = ReadOptions.named(given)
    with naming(path) as file:
        return labelled(read_contents(file, options, notes), target, drop, options, notes)


def read_rows(path: str | os.PathLike[str], fitted: Any, **options: Any) -> pd.DataFrame:
    """Read new rows, giving them the columns and types that a model was fitted on.

    Parameters
    ----------
    path : str or path
    fitted : Preprocessor or MetaEnsemble
        Its columns are found by name, and others are ignored. A file with no header must have
        either just these columns, in order, or the layout of a training file that had none.
    **options
        As for `read_table`.
    """
    notes: list[str] = []
    given, trained = _options_for(fitted, options), fitted.columns_
    with naming(path) as file:
        try:
            X = _new_rows(file, trained, given, notes)
        except MetadaskError:
            notes = ["The first row was read as data, as it does not name the model's columns."]
            if (X := _unnamed_rows(file, trained, given, notes)) is None:
                raise
    X.columns = trained.header
    for place, kind in enumerate(trained.kinds):
        if kind == CATEGORY:
            X.isetitem(place, known_categories(X.iloc[:, place], trained.categories[place], notes))
    _warn_of(notes, path)
    return X


def read_ids(path: str | os.PathLike[str], column: str, fitted: Any, **options: Any) -> pd.Series:
    """One column of the file that `read_rows` reads, as the text that it holds."""
    with naming(path) as file:
        contents = read_contents(file, _options_for(fitted, options), [])
        place = Finder(contents).position(column)
        return pd.Series(contents.column(place, CATEGORY), name=contents.names[place], dtype=object)


def _options_for(fitted: Any, options: dict[str, Any]) -> ReadOptions:
    return ReadOptions.named({"release_1": getattr(fitted, "release_1", False)} | options)


def _new_rows(
    file: Path, trained: TrainingColumns, options: ReadOptions, notes: list[str]
) -> pd.DataFrame:
    contents = read_contents(file, options, notes)
    with hinting(contents.hint):
        places = _fitted_places(contents, trained)
    return frame_of(contents, dict(zip(places, trained.kinds, strict=True)))


def _unnamed_rows(
    file: Path, trained: TrainingColumns, options: ReadOptions, notes: list[str]
) -> pd.DataFrame | None:
    """With no rows to compare it with, or with only words, a first record passes for a header."""
    if options.header is not None:
        return None
    try:
        X = _new_rows(file, trained, replace(options, header=False), notes)
    except MetadaskError:
        return None
    names = list(map(label, trained.header))
    if all(map(str.isdecimal, names)):
        return X if len(X) == 1 or set(trained.kinds) == {CATEGORY} else None
    is_named = {folded(label(cell)) for cell in X.iloc[0]} & set(map(folded, names))
    return X if len(X) == 1 and not is_named else None


def _fitted_places(contents: Contents, trained: TrainingColumns) -> list[int]:
    header, width = trained.header, len(trained.kinds)
    names = None if header.equals(pd.RangeIndex(width)) else list(map(label, header))
    if len(contents.names) == width and (names is None or not contents.has_header):
        return list(range(width))
    if names is None or not (contents.has_header or all(map(str.isdecimal, names))):
        raise MetadaskError(
            f"The file has {counted(len(contents.names), 'column')} that cannot be matched by "
            f"name, and the model needs {width:,}."
        )
    found = dict(zip(names, map(Finder(contents).named, names), strict=True))
    if absent := [name for name, place in found.items() if place is None]:
        raise MetadaskError(f"The file lacks columns that the model needs: {listed(absent)}.")
    return [place for place in found.values() if place is not None]


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[Path]:
    """The path, with its name put before any error in reading it."""
    if not isinstance(path, str | os.PathLike):
        raise MetadaskError(f"Expected the path of a file, not a {type(path).__name__}.")
    try:
        yield Path(os.path.expanduser(path))
    except (MetadaskError, OSError) as error:
        raise MetadaskError(f"{path}: {error}") from error


def _warn_of(notes: list[str], path: str | os.PathLike[str]) -> None:
    name = Path(path).name
    for note in notes[:_MOST_WARNINGS]:
        warn(f"{name}: {note}")
    if len(notes) > _MOST_WARNINGS:
        more = counted(len(notes) - _MOST_WARNINGS, "more warning")
        warn(f"{name}: {more}; `metadask describe` lists them all.")

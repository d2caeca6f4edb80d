"""Collections of tables, from wherever they are kept."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.common.wording import counted, listed
from metadask.tables import columns
from metadask.tables.formats.contents import ReadOptions
from metadask.tables.in_memory import checked_labels, table_advice, typed_text, without_options
from metadask.tables.sources.bounds import Bounds, Extent
from metadask.tables.sources.entries import (
    LAST_COLUMN_NOTE,
    Entry,
    SourceUnavailable,
    TableFile,
    file_entries,
)
from metadask.tables.sources.families import with_namesakes_apart
from metadask.tables.sources.openml import OpenML, from_text, openml_entries
from metadask.tables.table import Table
from metadask.tables.target import FEW_CLASSES, as_labels, check_target

_MOST_SHOWN = 5


def bundled_tables() -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """The four tables that come with scikit-learn, as a source. Its name is "bundled"."""
    return {
        name: getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        for name in ("breast_cancer", "digits", "iris", "wine")
    }


def load_tables(
    source: Any,
    *,
    two_classes: bool = False,
    min_rows: int | None = None,
    max_rows: int | None = None,
    min_features: int | None = None,
    max_features: int | None = None,
    max_classes: int | None = None,
    kind: str | None = None,
    bins: int | None = None,
    **reading: Any,
) -> list[Table]:
    """Load a collection of tables, sorted by name. One that fails is named and left out.

    A server that is down is an error instead, as the collection would depend on the day.

    Parameters
    ----------
    source
        A file, a folder, a manifest, an `OpenML`, text such as "openml:61", "openml:suite/99" or
        "bundled", a list of these, or a dict from names to ``(X, y)``, ``(X, y, groups)``, a
        `Table` or a file.
    two_classes : bool
        Keep only the rows of each table's two largest classes. Ties go to the first label.
    min_rows, max_rows, min_features, max_features, max_classes : int, optional
        Keep the tables within these bounds, after any reduction to two classes.
    kind : str, optional
        Keep the tables that a manifest gives this kind.
    bins : int, optional
        Cut a file's target into this many classes of about equal size, if it is a quantity: a
        number with fractions or with over 20 different values.
    **reading
        `target`, `drop` and the options of `read_table`, where a manifest gives none.

    Notes
    -----
    A folder gives the tables of its ``manifest.csv``. Without one it gives all table files at any
    depth, except hidden ones and a readme or licence in ``.txt``. A table's name and family are
    then its file's stem, and names that would be alike gain the extension and then folders.

    Files of one stem, such as ``iris.csv`` and ``old/iris.arff``, share a family if they are in one
    folder, are copies, or share half their column names. Otherwise each has the family
    ``FOLDER/iris``. Where several stems only name a part, such as "train", "test", "valid" or
    "data", the folder is the family.

    Examples
    --------
    >>> from metadask.tables import load_tables
    >>> [table.name for table in load_tables("bundled", max_features=20)]
    ['iris', 'wine']
    """
    bounds = Bounds(min_rows, max_rows, min_features, max_features, max_classes)
    ReadOptions.named(
        {key: value for key, value in reading.items() if key not in ("target", "drop")}
    )
    if bins is not None:
        reading["bins"] = whole_number("bins", bins, least=2, most=FEW_CLASSES)
    entries = _of_kind(_entries(source, reading), kind)
    tables, failures, notes = [], {}, {}
    for entry in entries:
        if bounds and not bounds.admit(entry.extent(two_classes)):
            continue
        own_notes: list[str] = []
        try:
            table = entry.load(entry.name, own_notes)
        except SourceUnavailable as error:
            raise SourceUnavailable(
                f"{error} Try again later; what has been downloaded is kept."
            ) from error
        except MetadaskError as error:
            failures[entry.name] = str(error)
            continue
        table = _two_largest_classes(table) if two_classes else table
        if bounds.admit(Extent.of(table)):
            tables.append(table)
            notes[table.name] = own_notes
    _report_failures(failures, len(entries))
    if not tables:
        raise MetadaskError(f"None of the {counted(len(entries), 'table')} passes the filters.")
    tables = with_namesakes_apart(tables, {each.name: each.path for each in entries if each.path})
    _report_notes(notes)
    _report_copies(tables)
    return sorted(tables, key=lambda table: table.name)


def _entries(source: Any, reading: dict[str, Any]) -> list[Entry]:
    entries, paths = [], []
    for part in source if isinstance(source, list | tuple) else [source]:
        if isinstance(part, str) and part.startswith("openml:"):
            part = from_text(part)
        elif isinstance(part, str) and part == "bundled":
            part = bundled_tables()
        if isinstance(part, OpenML):
            entries += openml_entries(part, reading)
        elif isinstance(part, Table | Mapping):
            named = {part.name: part} if isinstance(part, Table) else part
            entries += [Entry(str(k), partial(_given, v, reading)) for k, v in named.items()]
        elif isinstance(part, str | os.PathLike):
            paths.append(Path(os.path.expanduser(part)))
        else:
            raise MetadaskError(
                "A source of tables is a file, a folder, a manifest, OpenML or {name: (X, y)}, "
                f"not a {type(part).__name__}."
            )
    entries += file_entries(dict.fromkeys(paths), reading)
    if repeats := [name for name, uses in Counter(e.name for e in entries).items() if uses > 1]:
        raise MetadaskError(
            f"Several tables would be named {listed(repeats)}. Name them in a dict, or in the "
            "'name' column of a manifest."
        )
    if not entries:
        raise MetadaskError("The source holds no tables.")
    return entries


def _given(value: Any, reading: dict[str, Any], name: str, notes: list[str]) -> Table:
    """The table for one value of a dict."""
    if isinstance(value, str | os.PathLike):
        return TableFile(Path(value), reading).load(name, notes)
    try:
        if isinstance(value, Table):
            family = name if value.family == value.name else value.family
            table = value
            if value.name != name:
                table = replace(value, name=name, family=family, guessed=())
        elif isinstance(value, tuple | list) and len(value) in (2, 3):
            table = _from_arrays(name, notes, reading.get("release_1", False), *value)
        else:
            raise MetadaskError("Expected (X, y), (X, y, groups), a Table or a path.")
        check_target(table.y)
    except MetadaskError as error:
        raise MetadaskError(f"{name}: {error}") from error
    return table


def _from_arrays(
    name: str, notes: list[str], release_1: bool, X: Any, y: Any, groups: Any = None
) -> Table:
    frame, labels = columns.as_frame(X), as_labels(y)
    own_notes: list[str] = []
    if not release_1:
        frame = typed_text(frame, own_notes)[0]
        labels = checked_labels(labels, own_notes)
    known = labels.notna().to_numpy()
    check_target(labels[known])
    if len(frame) == len(labels) and not known.all():
        notes.append(f"Left out {counted((~known).sum(), 'row')} with no label.")
        frame, labels = frame[known], labels[known]
        groups = None if groups is None else as_labels(groups)[known]
    table = Table(name, frame, labels, groups=groups)
    notes += map(without_options, own_notes + table_advice(table.X, table.y))
    return table


def _of_kind(entries: list[Entry], kind: str | None) -> list[Entry]:
    if kind is None:
        return entries
    kinds = sorted({entry.kind for entry in entries if entry.kind})
    if not kinds:
        raise MetadaskError("Filtering by kind needs a manifest with a 'kind' column.")
    one_of("kind", kind, kinds)
    return [entry for entry in entries if entry.kind == kind]


def _two_largest_classes(table: Table) -> Table:
    classes, codes, sizes = np.unique(table.y, return_inverse=True, return_counts=True)
    if len(classes) == 2:
        return table
    kept = np.isin(codes, np.argsort(-sizes, kind="stable")[:2])
    groups = None if table.groups is None else table.groups[kept]
    ranks = None if table.group_ranks is None else table.group_ranks[kept]
    return replace(table, X=table.X[kept], y=table.y[kept], groups=groups, group_ranks=ranks)


def _report_failures(failures: dict[str, str], n_entries: int) -> None:
    names, reasons = list(failures), list(failures.values())
    details = "".join(f"\n  {reason}" for reason in reasons[:_MOST_SHOWN])
    if names[_MOST_SHOWN:]:
        details += f"\n  Also: {', '.join(names[_MOST_SHOWN:])}."
    if len(failures) == n_entries:
        raise MetadaskError(reasons[0] if n_entries == 1 else f"No table could be read:{details}")
    if failures:
        warn(f"Left out {counted(len(failures), 'table')} that could not be read:{details}")


def _report_notes(notes: dict[str, list[str]]) -> None:
    if guessed := [name for name, own in notes.items() if LAST_COLUMN_NOTE in own]:
        warn(f"The target is the last column in {listed(guessed)}. A manifest can name others.")
    lines = [f"{name}: {n}" for name, own in notes.items() for n in own if n != LAST_COLUMN_NOTE]
    if len(lines) > _MOST_SHOWN:
        rest = dict.fromkeys(line.partition(": ")[0] for line in lines[_MOST_SHOWN:])
        more = f"{len(lines) - _MOST_SHOWN:,} more, on {listed(rest)}: see `metadask describe`."
        lines[_MOST_SHOWN:] = [more]
    if lines:
        warn("\n  ".join(lines))


def _report_copies(tables: list[Table]) -> None:
    first: dict[str, Table] = {}
    pairs = [(first.setdefault(table.digest(), table), table) for table in tables]
    if copies := [f"{a.name} = {b.name}" for a, b in pairs if a.family != b.family]:
        warn(
            f"Some tables are copies of each other in different families: {listed(copies)}. "
            "Remove one, or give both the same family, or a selector is tested on what it learnt."
        )

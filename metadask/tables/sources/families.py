"""Which files hold related tables, where no manifest says so."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from metadask.common.errors import warn
from metadask.common.wording import listed
from metadask.tables.table import Table

# Names that tell a file's part in its folder, and nothing of what it is about.
_PART = re.compile(
    r"(?i)((train(ing)?|test(ing)?|val(id(ation)?)?|dev|holdout|data(sets?)?|tables?|set|raw"
    r"|clean(ed)?|processed|full|all|part|fold)[-_ ]?\d*[-_ ]?)+"
)


def default_families(paths: Sequence[Path], stems: Sequence[str]) -> list[str]:
    """A file's stem, but for several such as iris/train.csv and iris/test.csv their folders."""
    folders = {
        path: _telling_folder(path)
        for path, stem in zip(paths, stems, strict=True)
        if _PART.fullmatch(stem)
    }
    if len(folders) < 2:
        return list(stems)
    names = shortest_names(list(folders.values()))
    return [
        names[folders[path]] or stem if path in folders else stem
        for path, stem in zip(paths, stems, strict=True)
    ]


def shortest_names(paths: Sequence[Path]) -> dict[Path, str]:
    """For each path, as few of its last parts as tell it from the others."""
    names: dict[Path, str] = {}
    left, length = set(paths), 0
    while left:
        length += 1
        alike = defaultdict(list)
        for path in left:
            alike["/".join(path.parts[-length:]).lstrip("/")].append(path)
        names |= {found[0]: name for name, found in alike.items() if len(found) == 1}
        left -= names.keys()
    return names


def with_namesakes_apart(tables: Sequence[Table], paths: Mapping[str, Path]) -> list[Table]:
    """Files of one name in different folders are related only if their columns say so too.

    `paths` has the file of each table whose family is a default one.
    """
    by_stem = defaultdict(list)
    for table in tables:
        if table.name in paths:
            by_stem[paths[table.name].name.partition(".")[0]].append(table)
    renamed: dict[str, str] = {}
    for stem, namesakes in by_stem.items():
        groups = _related(namesakes, paths)
        if _PART.fullmatch(stem):
            _report_lookalikes(groups)
        elif len(groups) > 1:
            firsts = [absolute(paths[group[0].name]).parent for group in groups]
            folders = shortest_names(firsts)
            for group, first in zip(groups, firsts, strict=True):
                renamed |= {table.name: f"{folders[first]}/{table.family}" for table in group}
    return [replace(t, family=renamed[t.name]) if t.name in renamed else t for t in tables]


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _telling_folder(path: Path) -> Path:
    return next(folder for folder in absolute(path).parents if not _PART.fullmatch(folder.name))


def _related(tables: Sequence[Table], paths: Mapping[str, Path]) -> list[list[Table]]:
    def are_related(one: Table, other: Table) -> bool:
        folders = {absolute(paths[table.name]).parent for table in (one, other)}
        return len(folders) == 1 or one.digest() == other.digest() or _share_columns(one, other)

    groups: list[list[Table]] = []
    for table in tables:
        joined = [group for group in groups if any(are_related(table, each) for each in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(each for group in joined for each in group), table])
    return groups


def _share_columns(one: Table, other: Table) -> bool:
    """Half the names, or the number where a file has no header."""
    first, second = ({name.casefold() for name in table.X.columns} for table in (one, other))
    if all(map(str.isdecimal, first)) or all(map(str.isdecimal, second)):
        return len(first) == len(second)
    return 2 * len(first & second) >= min(len(first), len(second))


def _report_lookalikes(groups: Sequence[Sequence[Table]]) -> None:
    by_columns = defaultdict(list)
    for table in (table for group in groups for table in group):
        by_columns[tuple(table.X.columns)].append(table)
    for alike in by_columns.values():
        if len({table.family for table in alike}) > 1:
            warn(
                f"The tables {listed([table.name for table in alike])} have the same columns, and "
                "count as unrelated. If they are related, give them one family in a manifest."
            )

"""Listing the tables of a folder, a manifest or some files, without reading them yet."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from metadask.common.errors import MetadaskError
from metadask.common.wording import listed
from metadask.tables.columns import CATEGORY
from metadask.tables.formats.contents import Contents, ReadOptions, as_list
from metadask.tables.formats.registry import read_contents
from metadask.tables.labelled import LAST, Finder, frame_of, labelled
from metadask.tables.reading import naming
from metadask.tables.sources.bounds import Extent
from metadask.tables.sources.families import absolute, default_families, shortest_names
from metadask.tables.table import Table, storable

LAST_COLUMN_NOTE = "The last column is the target."

_SUFFIXES = {".arff", ".csv", ".dat", ".data", ".parquet", ".pq", ".psv", ".tab", ".tsv", ".txt"}
_SUFFIXES |= {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".test", ".train"}
_SUFFIXES |= {".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"}
_NOT_TABLES = re.compile(r"(?i)\.|~\$|__macosx|(readme|licen[cs]e)(s?$|.*\.txt$)")
_TEXT_OPTIONS = ("encoding", "sep", "decimal", "sheet", "date_format")
_LIST_OPTIONS = ("drop", "missing", "not_missing", "categorical")
_LARGEST_MANIFEST = 2**22


class SourceUnavailable(MetadaskError):
    """A fault that may pass, so it is no reason to go on without a table."""


@dataclass
class Entry:
    """A table yet to be loaded.

    Attributes
    ----------
    load : takes its name and a list for warnings
    path : its file, if its family is a default one
    extent : what is known of its size beforehand, given whether only two classes are kept
    """

    name: str
    load: Callable[[str, list[str]], Table]
    kind: str | None = None
    path: Path | None = None
    extent: Callable[[bool], Extent] = lambda two_classes: Extent()


@dataclass
class TableFile:
    """A file, with the arguments of `read_table` and what a manifest adds.

    Attributes
    ----------
    ignored : names of columns to drop if they are there
    guessed : as for `Table`
    """

    path: Path
    settings: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    family: str = ""
    group: str | None = None
    kind: str | None = None
    ignored: Sequence[str] = ()
    guessed: Collection[str] = ()

    def load(self, name: str, notes: list[str]) -> Table:
        given = dict(self.settings)
        target, drop = given.pop("target", None), given.pop("drop", ())
        bins = given.pop("bins", None)
        with naming(self.path) as path:
            options = ReadOptions.named(given)
            contents = read_contents(path, options, notes)
            drop = [*as_list(drop), *self._ignored_in(contents, notes)]
            read = labelled(contents, target, drop, options, notes, self.group, bins)
            if read.target_rule == LAST:
                notes.append(LAST_COLUMN_NOTE)
            return Table(name, read.X, read.y, self.family, read.groups, guessed=self.guessed)

    def _ignored_in(self, contents: Contents, notes: list[str]) -> list[str]:
        finder = Finder(contents)
        if absent := [name for name in self.ignored if finder.named(name) is None]:
            notes.append(f"The source says to ignore {listed(absent)}, which it does not hold.")
        return [name for name in self.ignored if name not in absent]


def file_entries(paths: Iterable[Path], settings: dict[str, Any]) -> list[Entry]:
    """Entries for files, folders and manifests. `settings` fill what a manifest leaves open."""
    files = [file for path in paths for file in _files_at(path, settings)]
    files = [
        replace(file, guessed=[key for key in ("name", "family") if not getattr(file, key)])
        for file in files
    ]
    families = default_families([file.path for file in files], [_stem(file.path) for file in files])
    return [
        Entry(
            name,
            replace(file, family=file.family or family).load,
            file.kind,
            None if file.family else file.path,
        )
        for file, name, family in zip(files, _names(files), families, strict=True)
    ]


def _names(files: Sequence[TableFile]) -> list[str]:
    """Stems, made longer where they are alike."""
    paths = shortest_names([absolute(file.path) for file in files])

    def with_folders(file: TableFile) -> str:
        return paths[absolute(file.path)]

    names = [file.name or _stem(file.path) for file in files]
    for longer_name in (_with_extension, _with_folder, _with_target, with_folders):
        uses = Counter(names)
        options = [longer_name(file) for file in files]
        names = [new if uses[old] > 1 else old for old, new in zip(names, options, strict=True)]
    return [storable(name) for name in names]


def _stem(path: Path) -> str:
    unzipped = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return unzipped.stem if unzipped.suffix.lower() in _SUFFIXES else unzipped.name


def _with_extension(file: TableFile) -> str:
    return file.path.name


def _with_folder(file: TableFile) -> str:
    return f"{file.path.absolute().parent.name}/{file.path.name}"


def _with_target(file: TableFile) -> str:
    return f"{_stem(file.path)}:{file.settings.get('target') or file.settings.get('sheet') or ''}"


def _is_table_name(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in _SUFFIXES


def _files_at(path: Path, settings: dict[str, Any]) -> list[TableFile]:
    if not path.is_dir():
        return _listed_in(path, settings) or [TableFile(path, settings)]
    for child in sorted(path.iterdir()):
        if child.name.lower() == "manifest.csv":
            return _listed_in(child, settings)
    found = [
        TableFile(child, settings)
        for child in sorted(path.rglob("*"))
        if _is_table_name(child)
        and not child.is_dir()
        and not any(map(_NOT_TABLES.match, child.relative_to(path).parts))
    ]
    if not found:
        raise MetadaskError(f"{path}: The folder has no files named as tables, such as *.csv.")
    return found


def _listed_in(path: Path, settings: dict[str, Any]) -> list[TableFile]:
    """The files of a manifest, or none if `path` is an ordinary table."""
    if "manifest" in path.name.lower():
        rows = _manifest_rows(path)
    else:
        try:
            small = path.stat().st_size < _LARGEST_MANIFEST
            rows = _manifest_rows(path) if small else []
        except (MetadaskError, OSError):
            return []
        if not any(
            _is_table_name(Path(row["file"])) and _beside(path, row).exists() for row in rows
        ):
            return []
    return [_table_file(path, row, settings) for row in rows]


def _manifest_rows(path: Path) -> list[dict[str, str]]:
    """Each row's filled cells, by lower-case column name."""
    with naming(path) as file:
        options = ReadOptions(
            header=True,
            skip_footer=0,
            not_missing=[text for text in ReadOptions().missing_spellings if text],
        )
        contents = read_contents(file, options, [])
        if "file" not in map(str.lower, contents.names):
            raise MetadaskError("A manifest needs a column named 'file'.")
        frame = frame_of(contents, dict.fromkeys(range(len(contents.names)), CATEGORY))
        rows = [
            {name.lower(): cell for name, cell in row.items() if pd.notna(cell)}
            for row in frame.to_dict("records")
        ]
        for number, row in enumerate(rows, 1):
            if "file" not in row:
                raise MetadaskError(f"Row {number} of the manifest names no file.")
        return rows


def _beside(manifest: Path, row: dict[str, str]) -> Path:
    return manifest.parent / row["file"].replace("\\", "/")


def _table_file(manifest: Path, row: dict[str, str], settings: dict[str, Any]) -> TableFile:
    own: dict[str, Any] = {key: row[key] for key in ("target", *_TEXT_OPTIONS) if key in row}
    own |= {key: row[key].split("|") for key in _LIST_OPTIONS if key in row}
    if "header" in row:
        truths = {"true": True, "yes": True, "false": False, "no": False}
        own["header"] = truths.get(row["header"].lower(), row["header"])
    for key in row.keys() & {"skip_rows", "skip_footer"}:
        # pandas writes 2.0 in a column that has gaps.
        text = row[key].removesuffix(".0")
        own[key] = int(text) if text.isdecimal() else text
    name, family = row.get("name", ""), row.get("family", "")
    path = _beside(manifest, row)
    return TableFile(path, settings | own, name, family, row.get("group"), row.get("kind"))

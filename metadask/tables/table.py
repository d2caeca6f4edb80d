"""A labelled table in the one form that studies hold, whatever file it came from."""

import io
import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from metadask.tables import columns
from metadask.tables.checked import group_codes, one_per_row
from metadask.tables.preprocessing.coding import code_frame

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True, eq=False)
class Table:
    """A named classification table.

    Attributes
    ----------
    name : str
    X : DataFrame
        Converted to float64, datetime and category columns. Categories are text, and sorted.
    y : Series
        Converted to int64 if every label is a whole number, else to sorted categories.
    family : str
        Shared by related tables. By default, the name.
    groups : int64 array or None
        Rows that belong together get the same code, counted in order of first appearance.
    guessed : collection of str
        Which of "name" and "family" nobody chose. A store that has the table keeps its own.
    group_ranks : int64 array or None
        Like `groups`, but counted in the order of the groups' names. No digest or copy has them.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    family: str = ""
    groups: np.ndarray | None = None
    guessed: Collection[str] = field(default=(), kw_only=True)
    group_ranks: np.ndarray | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        X = columns.typed_frame(columns.as_frame(self.X))
        y = _classes(one_per_row("labels", self.y, len(X)))
        object.__setattr__(self, "X", X)
        object.__setattr__(self, "y", y)
        object.__setattr__(self, "name", storable(self.name))
        object.__setattr__(self, "family", storable(self.family or self.name))
        if self.groups is not None:
            names = one_per_row("groups", self.groups, len(X))
            object.__setattr__(self, "groups", group_codes(names, len(X), one_group=True))
            if self.group_ranks is None:
                object.__setattr__(self, "group_ranks", _ranks(names))

    def __repr__(self) -> str:
        return f"Table({self.name!r}, {len(self.X)} rows, {self.X.shape[1]} features)"

    def digest(self) -> str:
        """A hash of the cells, labels and groups. Names and the file's format play no part."""
        return self._digest

    @cached_property
    def _digest(self) -> str:
        kinds = columns.column_kinds(self.X)
        coded, labels = code_frame(self.X, kinds)
        class_codes, classes = columns.categories(self.y)
        text = json.dumps([len(self.X), kinds, labels, classes, self.groups is None])
        digest = blake2b(text.encode(), digest_size=16)
        # NaN and zero each have several bit patterns.
        cells = np.where(np.isnan(coded.values), np.inf, coded.values + 0.0)
        digest.update(cells.astype("<f8").data)
        for codes in [class_codes] if self.groups is None else [class_codes, self.groups]:
            digest.update(codes.astype("<i8").data)
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        """The table as Parquet, which `from_bytes` reads back exactly."""
        kinds = columns.column_kinds(self.X)
        numeric = np.array(kinds) == columns.NUMBER
        # Parquet is slow for thousands of columns, so a row's numbers travel as one list.
        numbers = self.X.loc[:, numeric].to_numpy(np.float64)
        starts = np.arange(len(numbers) + 1) * numbers.shape[1]
        arrays = {"numbers": pa.LargeListArray.from_arrays(starts, numbers.ravel()), "y": self.y}
        arrays |= {str(place): self.X.iloc[:, place] for place in np.flatnonzero(~numeric)}
        if self.groups is not None:
            arrays["groups"] = self.groups
        about = {"name": self.name, "family": self.family, "target": self.y.name}
        about["columns"] = self.X.columns.tolist()
        buffer = io.BytesIO()
        stored = pa.table(arrays, metadata={"metadask": json.dumps(about)})
        pq.write_table(stored, buffer, compression="zstd")
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Table":
        stored = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        about = json.loads(stored.schema.metadata[b"metadask"])
        numbers = stored["numbers"].combine_chunks().flatten().to_numpy()
        rest = stored.drop_columns("numbers").to_pandas(use_threads=False)
        y = rest.pop("y").rename(about["target"])
        groups = rest.pop("groups").to_numpy() if "groups" in rest else None
        others = {int(place): column for place, column in rest.items()}
        X = columns.assembled(numbers.reshape(len(y), -1).copy(), others, about["columns"])
        return cls(about["name"], X, y, about["family"], groups)


def storable(name: str) -> str:
    """With an escape for each byte of a file's name that is not UTF-8."""
    return str(name).encode(errors="backslashreplace").decode()


def _ranks(names: pd.Series) -> np.ndarray:
    numbers = pd.to_numeric(names.astype(str), errors="coerce")
    is_numeric = numbers.notna().all() and numbers.nunique() == names.nunique()
    return pd.factorize(numbers if is_numeric else names.astype(str), sort=True)[0].astype(np.int64)


def _classes(y: pd.Series) -> pd.Series:
    name = None if y.name is None else str(y.name)
    classes = columns.categorical(y)
    if all(map(_WHOLE_NUMBER.fullmatch, classes.categories)):
        return pd.Series(classes.categories.astype(np.int64)[classes.codes], name=name)
    return pd.Series(classes, name=name)

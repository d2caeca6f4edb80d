"""The data files of SPSS, Stata and SAS, with their value labels and declared missing codes.

- A declared missing code or range is missing, and so is a lettered gap such as ``.a``.
- A column with labels for all its values becomes categories, named by the labels. Codes that share
  a label stay apart, as ``other (1)`` and ``other (2)``.
- A column with labels for only some values, such as the ends of a scale, stays numbers, and a
  warning lists the labels. ``missing`` takes a code or its label. A target always takes its labels.
- SAS labels come from a catalog beside the file, with the same stem or named ``formats.sas7bcat``.
  Without one, codes stay numbers.
- A number with the format of a date or a time becomes a date, or days. Stata's weeks, months and
  quarters stay counts.
- Text is read as in CSV, but a column of digits stays categories.
"""

import codecs
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from metadask.common.errors import MetadaskError
from metadask.common.wording import listed, option, quoted
from metadask.tables import columns
from metadask.tables.cells.inference import Typist
from metadask.tables.cells.spellings import clean
from metadask.tables.columns import CATEGORY, DATE, NUMBER
from metadask.tables.formats.contents import LABELS, Contents, ReadOptions, Values, distinct_names
from metadask.tables.formats.isolation import reader, require
from metadask.tables.formats.statistical_dates import with_dates
from metadask.tables.limits import check_shape


class Package(NamedTuple):
    name: str
    function: str
    signature: bytes


_PACKAGES = [
    Package("SPSS", "read_sav", rb"\$FL[23]@\(#\)"),
    Package("SPSS", "read_por", rb"(?s).{400,480}SPSSPORT"),
    Package("Stata", "read_dta", rb"<stata_dta>|[\x66-\x73][\1\2]\x01"),
    Package("SAS", "read_sas7bdat", rb"(?s).{12}\xc2\xea\x81\x60\xb3\x14"),
    Package("SAS", "read_xport", rb"HEADER RECORD\*{7}LIB"),
]


def package_of(content: bytes) -> Package | None:
    return next((each for each in _PACKAGES if re.match(each.signature, content)), None)


def read_statistical(
    package: Package,
    path: Path,
    content: bytes,
    packed: int,
    options: ReadOptions,
    notes: list[str],
) -> Contents:
    # A transport file does not say how many rows it has, but it is made of whole lines.
    if package.function == "read_xport" and len(content) % 80:
        raise MetadaskError("The SAS file is damaged or incomplete: it ends in mid-record.")
    # pyreadstat makes declared missing codes missing. It knows too few of the formats of dates.
    stored, about = _read(package, content, packed, options, disable_datetime_conversion=True)
    originals = list(stored)
    if not originals or not len(stored[originals[0]]):
        raise MetadaskError(f"The {package.name} file has no rows.")
    check_shape(len(stored[originals[0]]), len(originals))
    value_labels = about["variable_value_labels"]
    if package.name == "SAS":
        value_labels = _catalog_labels(path, about["variable_to_label"], options)
    names = distinct_names([clean(name or "") for name in originals], notes)
    typist = Typist(options, notes, [])

    def column(place: int, kind: str | None) -> Values:
        name, key = names[place], originals[place]
        storage, labels = about["readstat_variable_types"][key], value_labels.get(key, {})
        if storage == "string":
            return _of_texts(name, stored[key], labels, kind, typist)
        numbers = _numbers(stored[key], storage, options)
        series = with_dates(package.name, about["original_variable_types"][key], name, numbers)
        if kind == DATE or (series.dtype.kind == "M" and kind in (None, LABELS)):
            return columns.dates(series)
        return _of_numbers(series, labels, kind, typist)

    return Contents(names, column, package.name)


def _read(package: Package, content: bytes, packed: int, options: ReadOptions, **asked: Any) -> Any:
    what = f"{package.name} file"
    require("pyreadstat", what)
    if options.encoding and package.function != "read_por":
        asked["encoding"] = options.encoding
        with suppress(LookupError):  # iconv knows ISO8859-1, but not Python's latin-1.
            asked["encoding"] = codecs.lookup(options.encoding).name
    try:
        with reader(content, "data", what, packed) as ask:
            return ask(["variables", package.function, asked])
    except MetadaskError as error:
        if not re.search("encoding|codec|character set", str(error)):
            raise
        raise MetadaskError(
            f"The text in the {what} is not {options.encoding or 'in the expected encoding'}. "
            f"Name its encoding with {option('encoding')}, such as cp1252 or latin-1."
        ) from error


def _catalog_labels(path: Path, formats: dict[str, str], options: ReadOptions) -> dict[str, Any]:
    """SAS keeps value labels in a catalog beside the data."""
    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if formats and catalog.is_file():
            content, package = catalog.read_bytes(), Package("SAS catalog", "read_sas7bcat", b"")
            sets = _read(package, content, len(content), options)[1]["value_labels"]
            # A column names its format with a width, as in SEX8., and the catalog does without.
            return {
                key: sets.get(name.upper().rstrip(".0123456789"), {})
                for key, name in formats.items()
            }
    return {}


def _numbers(values: list[float | None], storage: str, options: ReadOptions) -> np.ndarray:
    numbers = np.array(values, np.float64)
    if storage == "float":  # Stata's default. Widened as it is, 0.1 would be 0.10000000149.
        numbers = (
            pa.array(numbers.astype(np.float32)).cast(pa.string()).cast(pa.float64()).to_numpy()
        )
    markers = pd.to_numeric(list(options.missing), errors="coerce")
    return np.where(np.isin(numbers, markers), np.nan, numbers)


def _of_numbers(
    series: pd.Series, labels: dict[Any, str], kind: str | None, typist: Typist
) -> Values:
    """Categories if every value has a label. A scale with a few labelled values stays numbers."""
    labels = _distinct(labels)
    series = series.mask(series.isin([c for c in labels if labels[c] in typist.options.missing]))
    occurring = series.dropna().unique().tolist()
    named = [code for code in occurring if code in labels]
    is_labelled = bool(named) and (kind == LABELS or len(named) == len(occurring))
    if kind == CATEGORY or (is_labelled and kind != NUMBER):
        return columns.categorical(series.map(lambda code: labels.get(code, code)))
    if named and kind is None:
        pairs = (f"{columns.label(code)} = {labels[code]}" for code in sorted(named))
        typist.notes.append(
            f"Column {quoted(series.name)} has labels for only some values, {listed(pairs)}, "
            f"and was read as numbers. List any that mean missing under {option('missing')}, or "
            f"keep the labels with {option('categorical')}."
        )
    return columns.numbers(series)


def _of_texts(
    name: str, values: list[str | None], labels: dict[Any, str], kind: str | None, typist: Typist
) -> Values:
    """As in CSV, but digits that were stored as text, such as postcodes, stay text."""
    labels = {} if kind in (NUMBER, DATE) else _distinct(labels)
    shown = labels | dict.fromkeys(typist.options.missing)
    cells = pa.chunked_array([[shown.get(value, value) or None for value in values]], pa.string())
    if kind is None and (labels or typist.plain(cells) is not None):
        kept = pd.Categorical(typist.typed(name, cells, CATEGORY))
        typist.notes.extend(columns.numbers_as_text(name, kept.categories.tolist()))
        return kept
    return typist.typed(name, cells, kind)


def _distinct(labels: dict[Any, str]) -> dict[Any, str]:
    """The labels, with its code after any that two codes share."""
    texts = {code: clean(text) for code, text in labels.items() if clean(text)}
    uses = Counter(texts.values())
    return {
        code: text if uses[text] == 1 else f"{text} ({columns.label(code)})"
        for code, text in texts.items()
    }

"""ARFF and KEEL files, as they are published rather than as they are specified.

Rows may be dense or sparse, and attributes numeric, nominal, strings or dates. A quoted ``'?'`` is
a value. Row weights are ignored with a warning, and relational attributes are refused. KEEL adds
ranges, ``<null>``, ``@outputs`` and ``@inputs``. A column that neither lists is left out, with a
warning.

Most rows are plain: one cell between each pair of commas. The others (sparse, commented, with a
comma inside quotes) are first rewritten as plain rows, so that Arrow can split them all.
"""

import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, listed, quoted
from metadask.tables.cells.dates import parse_dates
from metadask.tables.cells.inference import Distinct, Typist
from metadask.tables.cells.spellings import folded
from metadask.tables.columns import CATEGORY, DATE, NUMBER
from metadask.tables.formats.arff_header import QUOTED, Attribute, Header, read_header, unquoted
from metadask.tables.formats.contents import LABELS, Contents, ReadOptions, Values, distinct_names
from metadask.tables.formats.tokenising import joined, lines_of, split_columns
from metadask.tables.limits import check_bytes, check_shape

_MISSING = ["", "?", "<null>"]
# Stands for the value that a sparse row omits, which may be long, until each is held once.
_OMITTED = "\1"
_COMMA = "\\u002c"
_OPENING = r"(?<![^\s,{])"
_QUOTED_OR_COMMENT = re.compile(rf"{_OPENING}(?:{QUOTED})|(?<![^\s,'\"}}])%.*")
_WEIGHT = re.compile(r",\s*+\{[^{}'\",]*\}$")
_WORD = re.compile(rf"{QUOTED}|[^\s,]+")
_ENTRY = re.compile(r"\s*(\d{1,9})\s+(\S.*)")


def read_arff(text: str, packed: int, options: ReadOptions, notes: list[str]) -> Contents:
    header = read_header(text)
    attributes = header.attributes
    rows = _plain_rows(text, header, None if options.release_1 else packed, notes)
    missing = [*_MISSING, *options.missing]
    cells = split_columns(rows, len(attributes), sep=",", quote=False, missing=missing)
    typist = Typist(replace(options, decimal=".", date_format=None), notes, [])

    def column(place: int, kind: str | None) -> Values:
        attribute = attributes[place]
        kind = attribute.kind if kind in (None, LABELS) else kind
        if kind == attribute.kind == NUMBER:
            return _numbers(attribute.name, cells[place], typist)
        labels = _labels(attribute, cells[place], missing)
        if kind == NUMBER:
            return labels.spread(_numbers(attribute.name, pa.chunked_array([labels.texts]), typist))
        if kind == DATE:
            return _dates(attribute, labels)
        _note_undeclared(attribute, labels, notes)
        return labels.categorical()

    names = distinct_names([attribute.name for attribute in attributes], notes)
    outputs, unused = (header.outputs, []) if options.release_1 else _roles(header, names, notes)
    return Contents(names, column, "KEEL" if outputs else "ARFF", outputs=outputs, unused=unused)


def _roles(header: Header, names: list[str], notes: list[str]) -> tuple[list[str], list[str]]:
    """The targets, and the columns that KEEL's @inputs and @outputs both leave out."""
    if not header.inputs:
        return header.outputs, []
    declared = [folded(attribute.name) for attribute in header.attributes]
    known = set(declared)
    if unknown := [name for name in header.inputs if folded(name) not in known]:
        notes.append(f"Ignored @inputs, which names {listed(unknown)} but no such attribute.")
        return header.outputs, []
    used = set(map(folded, header.inputs + header.outputs))
    rest = [name for name, key in zip(names, declared, strict=True) if key not in used]
    return (header.outputs, rest) if header.outputs else (rest, rest)


def _plain_rows(text: str, header: Header, packed: int | None, notes: list[str]) -> pa.Buffer:
    start, attributes = header.end, header.attributes
    lines = pc.ascii_trim_whitespace(lines_of(text[start:]))
    is_row = pc.and_not(pc.not_equal(lines, ""), pc.starts_with(lines, "%"))
    numbers = np.flatnonzero(is_row) + text.count("\n", 0, start) + 1
    lines = lines.filter(is_row)
    if not len(lines):
        raise MetadaskError("There are no rows after @data.")
    check_shape(len(lines), len(attributes))
    if packed:
        check_bytes(2 * len(lines) * len(attributes), packed)  # Sparse rows count as in CSV.
    odd = pc.or_(
        pc.not_equal(_count_commas(lines), len(attributes) - 1), pc.starts_with(lines, "{")
    )
    if text.find("%", start) >= 0:
        odd = pc.or_(odd, pc.match_substring(lines, "%"))
    if pc.any(odd).as_py():
        rewriter = _Rewriter(attributes)
        plain = map(rewriter.plain, lines.filter(odd).to_pylist(), numbers[np.flatnonzero(odd)])
        lines = pc.replace_with_mask(lines, odd, pa.array(plain, lines.type))
        if rewriter.saw_weights:
            notes.append("The weights that some rows carry were ignored.")
    return joined(lines).as_buffer()


def _count_commas(lines: pa.Array) -> np.ndarray:
    """Several times faster than Arrow's count_substring."""
    _, offsets, content = lines.buffers()
    ends = np.frombuffer(offsets, np.int64, len(lines) + 1)
    commas = np.flatnonzero(np.frombuffer(content, np.uint8) == ord(","))
    return np.diff(np.searchsorted(commas, ends))


class _Rewriter:
    def __init__(self, attributes: list[Attribute]) -> None:
        self.omitted = [
            _OMITTED if each.kind == DATE or each.declared else "0" for each in attributes
        ]
        self.saw_weights = False

    def plain(self, line: str, number: int) -> str:
        row = _QUOTED_OR_COMMENT.sub(_without_commas, line).rstrip()
        if row.endswith("}") and (weight := _WEIGHT.search(row)):
            row, self.saw_weights = row[: weight.start()], True
        if row.startswith("{"):
            return self._dense(row, number)
        width = len(self.omitted)
        if row.count(",") == width - 1:
            return row
        # Weka takes any run of commas and blanks for one separator.
        between_commas = [cell for cell in row.split(",") if cell.strip()]
        for cells in (between_commas, _WORD.findall(row) if len(between_commas) == 1 else []):
            if len(cells) == width:
                return ",".join(cells)
        raise MetadaskError(
            f"Line {number:,} has {counted(len(between_commas), 'value')} for "
            f"{counted(width, 'attribute')}: {quoted(line)}."
        )

    def _dense(self, row: str, number: int) -> str:
        if not row.endswith("}"):
            raise MetadaskError(f"The sparse row on line {number:,} lacks its closing brace.")
        cells = self.omitted.copy()
        for entry in filter(str.strip, row[1:-1].split(",")):
            match = _ENTRY.fullmatch(entry)
            if not match or int(match[1]) >= len(cells):
                raise MetadaskError(
                    f"On line {number:,}, {quoted(entry.strip())} should be an attribute's "
                    f"position, below {len(cells):,}, and a value."
                )
            cells[int(match[1])] = match[2]
        return ",".join(cells)


def _without_commas(match: re.Match[str]) -> str:
    token = match[0]
    if token[0] == "%":
        return ""
    return re.sub(r"\\.|,", _escaped, token) if "\\" in token else token.replace(",", _COMMA)


def _escaped(match: re.Match[str]) -> str:
    return _COMMA if match[0].endswith(",") else match[0]


def _omitted_value(attribute: Attribute) -> str:
    """What a sparse row means by saying nothing: zero, or the first declared value."""
    if attribute.kind == DATE:
        layout = attribute.date_format.replace("ISO8601", "%Y-%m-%d")
        return datetime.fromtimestamp(0, UTC).strftime(layout)
    return attribute.declared[0] if attribute.declared else "0"


def _labels(attribute: Attribute, cells: pa.ChunkedArray, missing: list[str]) -> Distinct:
    name, column = attribute.name, Distinct.of(cells)
    tokens = [token.strip() for token in column.texts.to_pylist()]
    labels = [None if token in missing else unquoted(token) for token in tokens]
    for token, label in zip(tokens, labels, strict=True):
        if label == token and token.startswith(("'", '"')):
            raise MetadaskError(f"In column {quoted(name)}, {quoted(token)} has an unclosed quote.")
    if _OMITTED in tokens:
        labels[tokens.index(_OMITTED)] = _omitted_value(attribute)
    return column.respelt(pa.array(labels, pa.string()))


def _numbers(name: str, cells: pa.ChunkedArray, typist: Typist) -> np.ndarray:
    if (numbers := typist.plain(cells)) is not None:
        return numbers
    return np.asarray(typist.typed(name, pc.utf8_trim(cells, " \t'\""), NUMBER))


def _dates(attribute: Attribute, labels: Distinct) -> np.ndarray:
    texts = pd.Index(labels.texts, dtype="str")
    dates = parse_dates(texts, attribute.date_format)
    if np.isnat(dates).any():
        raise MetadaskError(
            f"Column {quoted(attribute.name)} should hold dates as {attribute.date_format}, "
            f"but has {listed(texts[np.isnat(dates)])}."
        )
    return labels.spread(dates)


def _note_undeclared(attribute: Attribute, labels: Distinct, notes: list[str]) -> None:
    if attribute.kind == CATEGORY and attribute.declared is not None:
        undeclared = sorted(set(labels.texts.to_pylist()).difference(attribute.declared))
        if undeclared:
            notes.append(
                f"Column {quoted(attribute.name)} has values that its @attribute line lacks: "
                f"{listed(undeclared)}. They were kept as categories."
            )

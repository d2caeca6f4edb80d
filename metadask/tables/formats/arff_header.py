"""The declarations at the top of an ARFF or KEEL file, and the quoting that the rows share."""

import re
from dataclasses import dataclass, field

from metadask.common.errors import MetadaskError
from metadask.common.wording import quoted
from metadask.tables.cells.dates import from_java
from metadask.tables.cells.spellings import clean
from metadask.tables.columns import CATEGORY, DATE, NUMBER

QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""

_QUOTED = re.compile(QUOTED)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_LINE = re.compile(r"(?m)^[ \t]*+([^%#\s].*)")
_KEYWORD = re.compile(r"@([A-Za-z]+)\s*(.*)")
_NUMBER_TYPES = ("numeric", "real", "integer")
_TYPE = rf"\{{.*|(?i:{'|'.join(_NUMBER_TYPES)}|string|date|relational)\b.*"
_ATTRIBUTE = re.compile(rf"({QUOTED}|[^\s{{]++)\s*+({_TYPE})|([^{{]+?)(?:\s|(?=\{{))({_TYPE})")
_LISTED = re.compile(rf"\s*+((?:{QUOTED})(?=\s*(?:,|$))|[^,]+)")


@dataclass
class Attribute:
    name: str
    kind: str
    declared: list[str] | None = None
    date_format: str = "ISO8601"


@dataclass
class Header:
    attributes: list[Attribute] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    end: int = 0


def is_arff(text: str) -> bool:
    first = _LINE.search(text)
    return bool(first and re.match(r"(?i)@(relation\b|attribute\s)", first[1]))


def read_header(text: str) -> Header:
    header, declarations = Header(), []
    for line in _LINE.finditer(text):
        keyword = _KEYWORD.match(line[1])
        word, rest = (keyword[1].lower(), keyword[2].strip()) if keyword else ("", line[1])
        if word == "attribute":
            declarations.append([rest])
        elif word in ("input", "inputs"):
            header.inputs += [unquoted(name) for name in _LISTED.findall(rest)]
        elif word in ("output", "outputs"):
            header.outputs = [unquoted(name) for name in _LISTED.findall(rest)]
        elif word == "data" and declarations:
            header.attributes = [_attribute(" ".join(parts)) for parts in declarations]
            header.end = line.end()
            return header
        elif not word and declarations:
            # A long list of values may run over several lines.
            declarations[-1].append(rest)
    raise MetadaskError("An ARFF file needs @attribute lines and then a @data line.")


def _attribute(declaration: str) -> Attribute:
    match = _ATTRIBUTE.fullmatch(declaration)
    if not match:
        raise MetadaskError(
            f"The attribute {quoted(declaration)} needs a type: numeric, string, date or {{a, b}}."
        )
    name, rest = unquoted(match[1] or match[3]), match[2] or match[4]
    if rest.startswith("{"):
        return Attribute(name, CATEGORY, _nominal_values(name, rest))
    if rest.lower().startswith("relational"):
        raise MetadaskError(f"Attribute {quoted(name)} is relational, so this is no flat table.")
    if rest.lower().startswith("date"):
        layout = re.match(rf"\s*({QUOTED}|[^%]*)", rest[len("date") :])
        given = unquoted(layout[1]) if layout else ""
        return Attribute(name, DATE, date_format=from_java(given) or "ISO8601")
    return Attribute(name, NUMBER if rest.lower().startswith(_NUMBER_TYPES) else CATEGORY)


def _nominal_values(name: str, braced: str) -> list[str]:
    inside = re.match(rf"\{{((?:(?<![^\s,{{])(?:{QUOTED})|[^}}])*+)\}}", braced)
    if not inside:
        raise MetadaskError(f"The values of attribute {quoted(name)} lack their closing brace.")
    listing = inside[1].strip()
    items = _LISTED.findall(listing) if "," in listing else re.findall(rf"{QUOTED}|\S+", listing)
    return [unquoted(item) for item in items]


def unquoted(token: str) -> str:
    token = token.strip()
    if _QUOTED.fullmatch(token):
        token = _ESCAPE.sub(_unescaped, token[1:-1])
        token = token.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return clean(token)


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

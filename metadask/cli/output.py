"""Printing results: text for people, or strict JSON for programs."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

import click

from metadask.common.wording import printable

# Control characters, marks that reverse the text, and the undecodable bytes of a file's name.
# A carriage return may end a line of CSV, or begin what a progress bar writes.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|(?!\A)\r(?!\n)"
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")


def print_json(result: Any) -> None:
    click.echo(json.dumps(_plain(result), indent=2, allow_nan=False, default=str))


def print_lines(lines: Iterable[str]) -> None:
    for line in "\n".join(lines).split("\n"):
        click.echo(printable(line))


def escaped(text: str) -> str:
    """The text with anything that a terminal would obey spelt out, as in Python."""
    return _UNSAFE.sub(lambda match: repr(match[0])[1:-1], text)


@contextmanager
def escaping_output() -> Iterator[None]:
    """Names from a file must not reach the terminal as escape sequences, whoever prints them."""
    out: Any = _Escaping(sys.stdout)
    err: Any = _Escaping(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        yield


class _Escaping:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(escaped(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _plain(value: Any) -> Any:
    """DataFrames as records and NumPy values as Python's. JSON has null for NaN and infinity."""
    if hasattr(value, "columns"):
        value = value.reset_index().to_dict("records")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

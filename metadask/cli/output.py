"""Printing results: text for people, or strict JSON for programs."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

import click

from metadask.common.wording import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")


def print_json(result: Any) -> None:
    click.echo(json.dumps(_plain(result), indent=2, allow_nan=False, default=str))


def print_lines(lines: Iterable[str]) -> None:
    for line in "\n".join(lines).split("\n"):
        click.echo(printable(line))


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

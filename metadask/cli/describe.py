"""``metadask describe``"""

import warnings
from collections.abc import Iterator
from typing import Any

import click

from metadask.cli.output import json_option, print_json, print_lines
from metadask.cli.table_options import table_options
from metadask.common.errors import MetadaskWarning

_MOST_COLUMNS, _MOST_CLASSES = 100, 10
_LONGEST_VALUES = 60
# Complexity takes time in the square of the rows, and a first look should be quick.
_MEASURED_ROWS = 5_000


@click.command()
@click.argument("file")
@table_options
@click.option(
    "--measures",
    default="simple,complexity",
    show_default=True,
    metavar="A,B",
    help="Measures or groups of them, 'all' or 'none'.",
)
@click.option(
    "--max-rows",
    type=click.IntRange(min=2),
    default=_MEASURED_ROWS,
    show_default=True,
    help="Take measures other than the simple ones on a sample of so many rows.",
)
@json_option
def describe(
    file: str,
    target: str | None,
    drop: tuple[str, ...],
    reading: dict[str, Any],
    measures: str,
    max_rows: int,
    as_json: bool,
) -> None:
    """Show what was read from a table, column by column, and the table's measures."""
    from metadask.measures import resolve
    from metadask.tables.description import describe_table
    from metadask.tables.reading import read_labelled

    wanted = resolve(name for name in measures.replace(",", " ").split() if name != "none")
    notes: list[str] = []
    table = read_labelled(file, target, drop, reading, notes)
    for note in notes:
        click.echo(f"Warning: {note}", err=True)
    found = describe_table(table) | _measured(table.X, table.y, wanted, max_rows)
    print_json(found | {"warnings": notes}) if as_json else print_lines(_lines(found))


def _measured(X: Any, y: Any, wanted: list[Any], max_rows: int) -> dict[str, Any]:
    from metadask.measures import measure
    from metadask.tables.description import sampled_rows

    rows = sampled_rows(y, max_rows)
    cheap = [each for each in wanted if each.group == "simple"]
    costly = [each for each in wanted if each.group != "simple"]
    values: dict[str, float] = {}
    undefined: dict[str, str] = {}
    for chosen, features, labels in ((cheap, X, y), (costly, X.iloc[rows], y.iloc[rows])):
        if chosen:
            with warnings.catch_warnings(action="ignore", category=MetadaskWarning):
                found = measure(features, labels, chosen)
            values |= found.to_dict()
            undefined |= found.attrs["undefined"]
    measured_rows = len(rows) if costly else len(y)
    return {"measures": values, "undefined": undefined, "measured_rows": measured_rows}


def _lines(found: dict[str, Any]) -> Iterator[str]:
    classes = [f"{label} ({size:,})" for label, size in found["class_sizes"].items()]
    more = ", ..." if classes[_MOST_CLASSES:] else ""
    yield f"Format    {found['format']}"
    yield f"Rows      {found['rows']:,}"
    yield f"Features  {found['features']:,}, or {found['encoded_features']:,} once encoded"
    yield f"Missing   {found['missing_cells']:,} of the cells"
    yield f"Target    {found['target']} ({found['target_rule']})"
    yield f"Classes   {found['classes']:,}: {', '.join(classes[:_MOST_CLASSES])}{more}"
    if found["dropped"]:
        yield f"Dropped   {', '.join(found['dropped'])}"
    yield ""
    yield from _column_lines(found["columns"])
    if found["measures"]:
        yield ""
        yield from _measure_lines(found)


def _column_lines(columns: list[dict[str, Any]]) -> Iterator[str]:
    width = max(len("column"), *(len(column["name"]) for column in columns[:_MOST_COLUMNS]))
    yield f"{'column':{width}}  kind       missing  distinct  values"
    for column in columns[:_MOST_COLUMNS]:
        counts = f"{column['missing']:8,}  {column['distinct']:8,}"
        yield f"{column['name']:{width}}  {column['kind']:8}  {counts}  {_values(column)}".rstrip()
    if columns[_MOST_COLUMNS:]:
        yield f"... and {len(columns) - _MOST_COLUMNS:,} more, which --json lists."


def _values(column: dict[str, Any]) -> str:
    if "min" in column:
        layout = ".10g" if column["kind"] == "number" else ""
        return f"{column['min']:{layout}} to {column['max']:{layout}}"
    commonest = column.get("commonest", [])
    text = " ".join(", ".join(commonest).split())
    is_whole = len(commonest) == column["distinct"] and len(text) <= _LONGEST_VALUES
    return text if is_whole else f"{text[:_LONGEST_VALUES]} ..."


def _measure_lines(found: dict[str, Any]) -> Iterator[str]:
    sample = f" (all but the simple ones on {found['measured_rows']:,} sampled rows)"
    yield f"Measures{sample if found['measured_rows'] < found['rows'] else ''}"
    width = max(map(len, found["measures"]))
    for name, value in found["measures"].items():
        reason = found["undefined"].get(name)
        shown = f"{value:,.0f}" if value.is_integer() else f"{value:.5g}"
        yield f"  {name:{width}}  {f'undefined: {reason}' if reason else shown}"

"""Options of the commands that read a table."""

from functools import wraps
from typing import Any

import click

from metadask.cli.options import FILE, Command, cluster_options, stacked

_READING: dict[str, dict[str, Any]] = {
    "encoding": {"metavar": "NAME", "help": "Encoding of text that is not UTF-8, such as cp1252."},
    "sep": {"metavar": "CHAR", "help": "Separator of cells: a character, 'tab' or 'space'."},
    "decimal": {"type": click.Choice([".", ","]), "help": "Decimal mark."},
    "header": {"default": None, "help": "Whether the first row holds the column names."},
    "skip_rows": {"type": click.IntRange(min=0), "metavar": "N", "help": "Lines above the table."},
    "skip_footer": {
        "type": click.IntRange(min=0),
        "metavar": "N",
        "help": "Lines below the table. With 0, rows that look like totals or notes are kept.",
    },
    "sheet": {"metavar": "NAME", "help": "Sheet of a workbook, by name or position from 0."},
    "missing": {"multiple": True, "help": "A further spelling of a missing cell. Repeatable."},
    "not_missing": {"multiple": True, "help": "Text, such as NA, that is a value. Repeatable."},
    "categorical": {
        "multiple": True,
        "metavar": "COLUMN",
        "help": "A column to read as categories, whatever it looks like. Repeatable.",
    },
    "date_format": {"metavar": "FORMAT", "help": "Layout of dates, such as %d/%m/%Y."},
}


def reading_options(command: Command) -> Command:
    """Give a command `reading`: the options for `read_table` or `read_rows` that the user set."""

    @wraps(command)
    def gathered(*arguments: Any, **options: Any) -> Any:
        given = {name: options.pop(name) for name in _READING}
        reading = {name: value for name, value in given.items() if value not in (None, ())}
        return command(*arguments, reading=reading, **options)

    for name, settings in reversed(_READING.items()):
        flag = "--header/--no-header" if name == "header" else f"--{name.replace('_', '-')}"
        click.option(flag, **settings)(gathered)
    return gathered


# Gives a command `target`, `drop` and `reading`.
table_options = stacked(
    click.option(
        "--target",
        metavar="COLUMN",
        help="Class column, by name or position from 0. Default: the declared one, else the last.",
    ),
    click.option(
        "--drop",
        metavar="COLUMN",
        multiple=True,
        help="A column to leave out. Repeat the option, or list columns with commas.",
    ),
    reading_options,
)

# For `read_grouped` and `run_where_asked`.
fitting_options = stacked(
    table_options,
    click.option("--group", metavar="COLUMN", help="Rows that share its value stay in one fold."),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        show_default=True,
        help="Seeds the folds and the classifiers.",
    ),
    cluster_options,
)

csv_option = click.option(
    "--out", type=FILE, help="Write the CSV here instead of to standard output."
)

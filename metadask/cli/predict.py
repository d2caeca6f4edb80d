"""``metadask predict``"""

from pathlib import Path
from typing import Any

import click

from metadask.cli.one_table import (
    check_out,
    id_option,
    warn_if_flattered,
    warn_of_unusual,
    with_ids,
    write_rows,
)
from metadask.cli.options import FILE
from metadask.cli.output import json_option
from metadask.cli.table_options import csv_option, reading_options


@click.command()
@click.argument("model", type=FILE)
@click.argument("file", type=FILE)
@id_option
@click.option(
    "--coverage",
    type=float,
    metavar="SHARE",
    help="Also list each row's possible classes, so that this share of lists hold the true one. "
    "A row with a value far outside its column's range gets every class.",
)
@csv_option
@click.option("--target", "--drop", "--group", multiple=True, hidden=True, expose_value=False)
@reading_options
@json_option
def predict(
    model: Path,
    file: Path,
    id_column: str | None,
    coverage: float | None,
    out: Path | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Apply a MODEL saved by `metadask fit` or `metadask select` to the rows in FILE.

    Each row gets its class, the probability of every class, the chance that the prediction is
    right, and a mark if it is unlike any row in training. Columns are matched by name. Any
    others, such as the target, are ignored.
    """
    from metadask.pretrained.predictions import SavedModel
    from metadask.tables import read_rows
    from metadask.tables.in_memory import already_reported

    check_out("--out", out, [model, file])
    saved = SavedModel(model)
    X = read_rows(file, saved.reader, **reading)
    with already_reported():
        table = saved.predictions(X)
        if coverage is not None:
            table["possible_classes"] = saved.sets(X, coverage)
    table = with_ids(table, id_column, file, saved.reader, reading)
    warn_if_flattered(saved)
    warn_of_unusual(table)
    write_rows(table, out, as_json)

"""``metadask predict``"""

from pathlib import Path
from typing import Any

import click

from metadask.cli.one_table import check_out, write_rows
from metadask.cli.options import FILE
from metadask.cli.output import json_option
from metadask.cli.table_options import csv_option, reading_options


@click.command()
@click.argument("model", type=FILE)
@click.argument("file", type=FILE)
@csv_option
@click.option("--target", "--drop", multiple=True, hidden=True, expose_value=False)
@reading_options
@json_option
def predict(
    model: Path, file: Path, out: Path | None, reading: dict[str, Any], as_json: bool
) -> None:
    """Apply a MODEL saved by `metadask select --save` to the rows in FILE.

    Columns are matched by name. Any others, such as the target, are ignored.
    """
    import pandas as pd

    from metadask.pretrained.loading import load_model
    from metadask.tables import read_rows
    from metadask.tables.in_memory import already_reported

    check_out("--out", out, [model, file])
    pipeline = load_model(model)
    X = read_rows(file, pipeline[0], **reading)
    with already_reported():
        table = pd.DataFrame({"prediction": pipeline.predict(X)}, range(1, len(X) + 1))
        if hasattr(pipeline, "predict_proba"):
            table["prediction_proba"] = pipeline.predict_proba(X).max(axis=1)
    write_rows(table, out, as_json)

"""``metadask predict``"""

from pathlib import Path
from typing import Any

import click

from metadask.cli.output import json_option, print_json
from metadask.cli.table_options import reading_options
from metadask.common.errors import MetadaskError

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("model", type=_FILE)
@click.argument("file", type=_FILE)
@click.option("--out", type=_FILE, help="Write the CSV here instead of to standard output.")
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

    from metadask.selection import load_model
    from metadask.tables import read_rows, spreadsheet_safe

    pipeline = load_model(model)
    X = read_rows(file, pipeline[0], **reading)
    if out and out.exists() and (out.samefile(file) or out.samefile(model)):
        raise MetadaskError("--out names an input file, which would be overwritten.")
    table = pd.DataFrame({"row": range(1, len(X) + 1), "prediction": pipeline.predict(X)})
    if hasattr(pipeline, "predict_proba"):
        table["probability"] = pipeline.predict_proba(X).max(axis=1).round(4)
    if out:
        spreadsheet_safe(table).to_csv(out, index=False)
    if as_json:
        print_json(table.to_dict("records"))
    elif not out:
        click.echo(spreadsheet_safe(table).to_csv(index=False), nl=False)

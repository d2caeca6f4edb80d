"""What the commands that fit or apply a model on one table share."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metadask.cli.output import print_json
from metadask.common.errors import MetadaskError, warn
from metadask.common.files import drafts
from metadask.common.names import look_up

if TYPE_CHECKING:
    import pandas as pd


def check_out(option: str, out: Path | None, inputs: list[Path | None]) -> None:
    if out and not out.parent.is_dir():
        raise MetadaskError(f"There is no folder {out.parent} for {option}.")
    if out and out.exists() and any(p and p.exists() and out.samefile(p) for p in inputs):
        raise MetadaskError(f"{option} names an input file, which would be overwritten.")


def read_grouped(path: Path, options: dict[str, Any]) -> tuple["pd.DataFrame", "pd.Series", Any]:
    """The features, the labels, and the column that ``--group`` names."""
    from metadask.tables import read_table

    X, y = read_table(path, options["target"], options["drop"], **options["reading"])
    if options["group"] is None:
        return X, y, None
    columns = {name.casefold(): name for name in X}
    return X, y, X.pop(look_up("column", options["group"].casefold(), columns))


def run_where_asked(work: Callable[[], Any], options: dict[str, Any]) -> Any:
    """Here, or as one task on a cluster, whose warnings are repeated here."""
    if not options["scheduler"] and not options["workers"]:
        return work()
    from metadask.engine import connect, map_unordered

    with connect(options["scheduler"], options["workers"]) as client:
        [(_, (result, messages))] = map_unordered(_with_warnings, [work], client)
    for message in messages:
        warn(message)
    return result


def _with_warnings(work: Callable[[], Any]) -> tuple[Any, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        return work(), [str(each.message) for each in caught]


def write_rows(table: "pd.DataFrame", out: Path | None, as_json: bool) -> None:
    """As CSV to `out` or to standard output, or as JSON. The index holds the row numbers."""
    from metadask.tables import spreadsheet_safe

    chances = {name: 4 for name in table if name.endswith("_proba")}
    table = table.round(chances).reset_index(names="row")
    if out:
        with drafts() as draft:
            spreadsheet_safe(table).to_csv(draft(out), index=False)
    if as_json:
        print_json(table.to_dict("records"))
    elif not out:
        click.echo(spreadsheet_safe(table).to_csv(index=False), nl=False)

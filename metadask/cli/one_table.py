"""What the commands that fit or apply a model on one table share."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metadask.cli.output import print_json
from metadask.common.errors import MetadaskError, MetadaskWarning, warn
from metadask.common.files import drafts
from metadask.common.names import look_up

if TYPE_CHECKING:
    import pandas as pd

    from metadask.pretrained.predictions import SavedModel

id_option = click.option(
    "--id", "id_column", metavar="COLUMN", help="A column of the new rows to copy to the output."
)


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


def read_for_guards(path: Path, options: dict[str, Any]) -> tuple["pd.DataFrame", "pd.Series", Any]:
    """`read_grouped`, without the warnings of suspect columns that the guards will give too."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* Consider --drop ", MetadaskWarning)
        return read_grouped(path, options)


def labelled_rows(path: Path, y: "pd.Series", reading: dict[str, Any]) -> Any:
    """The numbers that the rows of `y` have in the file, which may also hold unlabelled rows."""
    from metadask.tables import Preprocessor, read_rows

    with warnings.catch_warnings(action="ignore"):
        labels = read_rows(path, Preprocessor().fit(y.to_frame()), **reading).iloc[:, 0]
    return labels.notna().to_numpy().nonzero()[0] + 1


def fit_where_asked(work: Callable[[], Any], options: dict[str, Any]) -> Any:
    """The command gives an estimator's cautions itself, in the words of the command line."""
    return run_where_asked(partial(_without_cautions, work), options)


def _without_cautions(work: Callable[[], Any]) -> Any:
    from metadask.tables.guards import CautionWarning
    from metadask.tables.in_memory import already_reported

    with already_reported():
        warnings.simplefilter("ignore", CautionWarning)
        return work()


def warn_of(cautions: list[Any]) -> None:
    for caution in cautions:
        warn(caution.text(command_line=True))


def warn_if_flattered(saved: "SavedModel") -> None:
    """Whoever applies a model may never have seen its verdict."""
    for caution in saved.cautions:
        if caution.flatters:
            warn(f"This model may be too sure, because of its training table. {caution.problem}")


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


def with_ids(
    table: "pd.DataFrame", column: str | None, path: Path, fitted: Any, reading: dict[str, Any]
) -> "pd.DataFrame":
    """A table of new rows, numbered from 1. Their ids follow the columns that release 1 printed."""
    from metadask.tables.reading import read_ids

    table = table.set_axis(range(1, len(table) + 1))
    if column is not None:
        ids = read_ids(path, column, fitted, **reading)
        if len(ids) != len(table):
            raise MetadaskError(f"--id needs --header or --no-header, as {path} could have either.")
        name = f"id_{ids.name}" if ids.name in ("row", *table) else ids.name
        table.insert(2, name, ids.set_axis(table.index))
    return table


def warn_of_unusual(table: "pd.DataFrame") -> None:
    if "unusual" in table and (rows := table.index[table["unusual"]].tolist()):
        which = f"Row {rows[0]:,} is" if len(rows) == 1 else f"{len(rows):,} rows are"
        warn(
            f"{which} unlike any in training, and marked as unusual. Check the values and their "
            "units before you rely on such a prediction."
        )


def write_rows(table: "pd.DataFrame", out: Path | None, as_json: bool) -> None:
    """As CSV to `out` or to standard output, or as JSON. The index holds the row numbers."""
    from metadask.tables import spreadsheet_safe

    chances = {name: 4 for name in table.select_dtypes(float) if "proba" in name}
    table = table.round(chances).reset_index(names="row")
    if out:
        with drafts() as draft:
            spreadsheet_safe(table).to_csv(draft(out), index=False)
    if as_json:
        print_json(table.to_dict("records"))
    elif not out:
        click.echo(spreadsheet_safe(table).to_csv(index=False), nl=False)

"""``metadask assess``"""

import warnings
from pathlib import Path
from typing import Any

import click

from metadask.cli.one_table import (
    check_out,
    fit_where_asked,
    id_option,
    labelled_rows,
    read_grouped,
    warn_if_flattered,
    warn_of,
    warn_of_unusual,
    with_ids,
    write_rows,
)
from metadask.cli.options import FILE
from metadask.cli.output import json_option
from metadask.cli.table_options import csv_option, fitting_options
from metadask.common.errors import MetadaskError

_LISTED = 20


@click.command()
@click.argument("train", type=FILE)
@click.argument("new", type=FILE, required=False)
@fitting_options
@click.option(
    "--classifier",
    metavar="NAME",
    help="What predicts NEW, such as the pick of `metadask select`. [default: random_forest]",
)
@id_option
@click.option("--model", type=FILE, help="A meta-model from `metadask train assessor`.")
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Only the N most doubtful rows; 0 sorts all. [default without NEW: {_LISTED}]",
)
@csv_option
@json_option
def assess(
    train: Path, new: Path | None, top: int | None, out: Path | None, as_json: bool, **options: Any
) -> None:
    """Predict each row of NEW from TRAIN, with the chance that the prediction is right.

    TRAIN is a table, or a model that `metadask fit` or `metadask select` saved. With a table
    alone, list its rows that are most likely to be mislabelled. Rows count from 1, below any
    header.
    """
    from metadask.common.model_files import kind_of

    check_out("--out", out, [train, new, options["model"]])
    is_saved = train.is_file() and kind_of(train) is not None
    if new is None and (options["classifier"] or options["model"] or options["id_column"]):
        raise MetadaskError("--classifier, --model and --id apply only when there is a NEW file.")
    if new is None and is_saved:
        raise MetadaskError(f"{train} is a saved model. Name a file of NEW rows after it.")
    if new is None:
        table = _audit(train, options).iloc[: (_LISTED if top is None else top) or None]
    else:
        name, reader, table = (_by_saved_model if is_saved else _by_table)(train, new, options)
        table = with_ids(table, options["id_column"], new, reader, options["reading"])
        click.echo(f"Expected accuracy of {name}: {table['correct_proba'].mean():.3f}", err=True)
        warn_of_unusual(table)
        if top is not None:
            table = table.sort_values("correct_proba", kind="stable").iloc[: top or None]
    write_rows(table, out, as_json)


def _by_saved_model(path: Path, new: Path, options: dict[str, Any]) -> tuple[str, Any, Any]:
    """The name of what predicts, what reads new rows, and their assessment."""
    from metadask.pretrained.predictions import SavedModel
    from metadask.tables import read_rows

    if options["classifier"]:
        raise MetadaskError(f"{path} is a saved model, so --classifier does not apply.")
    saved = SavedModel(path, options["model"], options["seed"])
    rows = read_rows(new, saved.reader, **options["reading"])
    warn_if_flattered(saved)
    return path.name, saved.reader, fit_where_asked(lambda: saved.assess(rows), options)


def _by_table(train: Path, new: Path, options: dict[str, Any]) -> tuple[str, Any, Any]:
    from metadask.pretrained.assessor.point_assessor import PointAssessor
    from metadask.tables import Preprocessor, read_rows
    from metadask.tables.checked import TrainingTable

    X, y, groups = read_grouped(train, options)
    reader = Preprocessor().fit(X)
    rows = read_rows(new, reader, **options["reading"])
    name = options["classifier"] or "random_forest"
    assessor = PointAssessor(name, model=options["model"], random_state=options["seed"])
    table = fit_where_asked(lambda: assessor.fit(X, y, groups).assess(rows), options)
    with warnings.catch_warnings(action="ignore"):
        cautions = TrainingTable.of(X, y, groups, guarded=True).cautions
    warn_of([each for each in cautions if each.flatters])
    return name, reader, table


def _audit(path: Path, options: dict[str, Any]) -> Any:
    from metadask.pretrained.assessor.audit import audit_labels

    X, y, groups = read_grouped(path, options)
    numbered = X.set_axis(labelled_rows(path, y, options["reading"]))
    seed = options["seed"]
    return fit_where_asked(lambda: audit_labels(numbered, y, groups, random_state=seed), options)

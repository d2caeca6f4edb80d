"""``metadask assess``"""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metadask.cli.one_table import check_out, read_grouped, run_where_asked, write_rows
from metadask.cli.options import FILE
from metadask.cli.output import json_option
from metadask.cli.table_options import csv_option, fitting_options
from metadask.common.errors import MetadaskError

if TYPE_CHECKING:
    import pandas as pd

_LISTED = 20


@click.command()
@click.argument("train", type=FILE)
@click.argument("new", type=FILE, required=False)
@fitting_options
@click.option("--classifier", metavar="NAME", help="What predicts NEW. [default: random_forest]")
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

    With TRAIN alone, list its rows that are most likely to be mislabelled. Rows count from 1,
    below any header.
    """
    check_out("--out", out, [train, new, options["model"]])
    if new is None and (options["classifier"] or options["model"]):
        raise MetadaskError("--classifier and --model apply only when there is a NEW file.")
    if new is None:
        table = _audit(train, options).iloc[: (_LISTED if top is None else top) or None]
    else:
        table = _predictions(train, new, options)
        if top is not None:
            table = table.sort_values("correct_proba", kind="stable").iloc[: top or None]
    write_rows(table, out, as_json)


def _predictions(train: Path, new: Path, options: dict[str, Any]) -> Any:
    from metadask.pretrained.assessor.point_assessor import PointAssessor
    from metadask.tables import Preprocessor, read_rows

    X, y, groups = read_grouped(train, options)
    rows = read_rows(new, Preprocessor().fit(X), **options["reading"])
    name = options["classifier"] or "random_forest"
    assessor = PointAssessor(name, model=options["model"], random_state=options["seed"])
    table = run_where_asked(lambda: assessor.fit(X, y, groups).assess(rows), options)
    click.echo(f"Expected accuracy of {name}: {table['correct_proba'].mean():.3f}", err=True)
    return table.set_axis(range(1, len(table) + 1))


def _audit(path: Path, options: dict[str, Any]) -> Any:
    from metadask.pretrained.assessor.audit import audit_labels

    X, y, groups = read_grouped(path, options)
    numbered = X.set_axis(_labelled_rows(path, y, options["reading"]))
    seed = options["seed"]
    return run_where_asked(lambda: audit_labels(numbered, y, groups, random_state=seed), options)


def _labelled_rows(path: Path, y: "pd.Series", reading: dict[str, Any]) -> Any:
    """The numbers that the rows of `y` have in the file, which may also hold unlabelled rows."""
    from metadask.tables import Preprocessor, read_rows

    with warnings.catch_warnings(action="ignore"):
        labels = read_rows(path, Preprocessor().fit(y.to_frame()), **reading).iloc[:, 0]
    return labels.notna().to_numpy().nonzero()[0] + 1

"""``metadask assess``"""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from metadask.cli.options import cluster_options
from metadask.cli.output import json_option, print_json
from metadask.cli.table_options import table_options
from metadask.common.errors import MetadaskError, warn
from metadask.common.names import look_up

if TYPE_CHECKING:
    import pandas as pd

_FILE = click.Path(dir_okay=False, path_type=Path)
_LISTED = 20


@click.command()
@click.argument("train", type=_FILE)
@click.argument("new", type=_FILE, required=False)
@table_options
@click.option("--group", metavar="COLUMN", help="Rows that share its value stay in one fold.")
@click.option("--classifier", metavar="NAME", help="What predicts NEW. [default: random_forest]")
@click.option("--model", type=_FILE, help="A meta-model from `metadask train assessor`.")
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Only the N most doubtful rows; 0 sorts all. [default without NEW: {_LISTED}]",
)
@click.option("--out", type=_FILE, help="Write the CSV here instead of to standard output.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@cluster_options
@json_option
def assess(
    train: Path,
    new: Path | None,
    top: int | None,
    out: Path | None,
    scheduler: str | None,
    workers: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict each row of NEW from TRAIN, with the chance that the prediction is right.

    With TRAIN alone, list its rows that are most likely to be mislabelled. Rows count from 1,
    below any header.
    """
    _check_out(out, [train, new, options["model"]])
    if new is None and (options["classifier"] or options["model"]):
        raise MetadaskError("--classifier and --model apply only when there is a NEW file.")
    run = partial(_run, scheduler=scheduler, workers=workers)
    if new is None:
        table = _audit(train, run, options).iloc[: (_LISTED if top is None else top) or None]
    else:
        table = _predictions(train, new, run, options)
        if top is not None:
            table = table.sort_values("correct_proba", kind="stable").iloc[: top or None]
    _write(table, out, as_json)


def _check_out(out: Path | None, inputs: list[Path | None]) -> None:
    if out and not out.parent.is_dir():
        raise MetadaskError(f"There is no folder {out.parent} for --out.")
    if out and out.exists() and any(p and p.exists() and out.samefile(p) for p in inputs):
        raise MetadaskError("--out names an input file, which would be overwritten.")


def _read(path: Path, options: dict[str, Any]) -> tuple["pd.DataFrame", "pd.Series", Any]:
    from metadask.tables import read_table

    X, y = read_table(path, options["target"], options["drop"], **options["reading"])
    if options["group"] is None:
        return X, y, None
    columns = {name.casefold(): name for name in X}
    return X, y, X.pop(look_up("column", options["group"].casefold(), columns))


def _predictions(train: Path, new: Path, run: Callable[..., Any], options: dict[str, Any]) -> Any:
    from metadask.points import PointAssessor
    from metadask.tables import Preprocessor, read_rows

    X, y, groups = _read(train, options)
    rows = read_rows(new, Preprocessor().fit(X), **options["reading"])
    name = options["classifier"] or "random_forest"
    assessor = PointAssessor(name, model=options["model"], random_state=options["seed"])
    table = run(lambda: assessor.fit(X, y, groups).assess(rows))
    click.echo(f"Expected accuracy of {name}: {table['correct_proba'].mean():.3f}", err=True)
    return table.set_axis(range(1, len(table) + 1))


def _audit(path: Path, run: Callable[..., Any], options: dict[str, Any]) -> Any:
    from metadask.points import audit_labels

    X, y, groups = _read(path, options)
    numbered = X.set_axis(_labelled_rows(path, y, options["reading"]))
    return run(lambda: audit_labels(numbered, y, groups, random_state=options["seed"]))


def _labelled_rows(path: Path, y: "pd.Series", reading: dict[str, Any]) -> Any:
    """The numbers that the rows of `y` have in the file, which may also hold unlabelled rows."""
    from metadask.tables import Preprocessor, read_rows

    with warnings.catch_warnings(action="ignore"):
        labels = read_rows(path, Preprocessor().fit(y.to_frame()), **reading).iloc[:, 0]
    return labels.notna().to_numpy().nonzero()[0] + 1


def _run(work: Callable[[], Any], scheduler: str | None, workers: int | None) -> Any:
    if not scheduler and not workers:
        return work()
    from metadask.engine import connect

    with connect(scheduler, workers) as client:
        result, messages = client.submit(_listening, work, pure=False).result()
    for message in messages:
        warn(message)
    return result


def _listening(work: Callable[[], Any]) -> tuple[Any, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        return work(), [str(each.message) for each in caught]


def _write(table: "pd.DataFrame", out: Path | None, as_json: bool) -> None:
    from metadask.tables import spreadsheet_safe

    chances = {name: 4 for name in table if name.endswith("_proba")}
    table = table.round(chances).reset_index(names="row")
    if out:
        spreadsheet_safe(table).to_csv(out, index=False)
    if as_json:
        print_json(table.to_dict("records"))
    elif not out:
        click.echo(spreadsheet_safe(table).to_csv(index=False), nl=False)

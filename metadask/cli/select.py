"""``metadask select``"""

import warnings
from pathlib import Path
from typing import Any

import click

from metadask.cli.evaluate import names_option
from metadask.cli.options import cluster_options
from metadask.cli.output import json_option, print_json
from metadask.cli.table_options import table_options
from metadask.common.errors import MetadaskError, warn
from metadask.common.names import look_up


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@table_options
@click.option("--group", metavar="COLUMN", help="Rows that share its value stay in one fold.")
@click.option("--metric", metavar="error|balanced_error", default="error", show_default=True)
@names_option("--candidates", "Built-in classifiers to rank. [default: 13 strong ones]")
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="MODEL",
    help="Save the chosen pipeline for `metadask predict`. The file holds the training rows.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True)
@cluster_options
@json_option
def select(
    file: Path,
    target: str | None,
    drop: tuple[str, ...],
    reading: dict[str, Any],
    group: str | None,
    save: Path | None,
    scheduler: str | None,
    workers: int | None,
    as_json: bool,
    seed: int,
    **options: Any,
) -> None:
    """Rank classifiers for the table in FILE, and estimate the error of the best."""
    from metadask.report.advice import advice_record, advice_text
    from metadask.selection import MetaSelector
    from metadask.selection.advisor.saved_pick import save_model
    from metadask.tables import Table, read_table

    X, y = read_table(file, target, drop, **reading)
    if save and save.exists() and save.samefile(file):
        raise MetadaskError("--save names the table itself, which would be overwritten.")
    groups = None
    if group is not None:
        groups = X.pop(look_up("column", group.casefold(), {c.casefold(): c for c in X}))
    model = _fitted(MetaSelector(random_state=seed, **options), (X, y, groups), scheduler, workers)
    print_json(advice_record(model, y)) if as_json else click.echo(advice_text(model, y))
    if save:
        save_model(save, model.candidates_[model.best_name_][-1], Table(file.name, X, y))
        click.echo(f"Saved {model.best_name_} with its training rows to {save}", err=True)


def _fitted(model: Any, data: tuple[Any, ...], scheduler: str | None, workers: int | None) -> Any:
    if not scheduler and not workers:
        return model.fit(*data)
    from metadask.engine import connect

    with connect(scheduler, workers) as client:
        model, messages = client.submit(_fit_and_listen, model, data, pure=False).result()
    for message in messages:
        warn(message)
    return model


def _fit_and_listen(model: Any, data: tuple[Any, ...]) -> tuple[Any, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        return model.fit(*data), [str(each.message) for each in caught]

"""``metadask select``"""

from pathlib import Path
from typing import Any

import click

from metadask.cli.one_table import check_out, fit_where_asked, read_for_guards, warn_of
from metadask.cli.options import FILE, names_option
from metadask.cli.output import json_option, print_json
from metadask.cli.table_options import fitting_options


@click.command()
@click.argument("file", type=FILE)
@fitting_options
@click.option(
    "--metric",
    metavar="NAME",
    default="error",
    show_default=True,
    help="error, balanced_error, roc_auc or log_loss.",
)
@names_option("--candidates", "Built-in classifiers to rank. [default: 15 strong ones]")
@click.option(
    "--save",
    type=FILE,
    metavar="MODEL",
    help="Save the chosen pipeline for `metadask predict`. The file holds the training rows.",
)
@json_option
def select(file: Path, save: Path | None, as_json: bool, seed: int, **options: Any) -> None:
    """Rank classifiers for the table in FILE, and estimate the error of the best."""
    from metadask.pretrained.selector.meta_selector import MetaSelector
    from metadask.pretrained.selector.saved_pipeline import save_model
    from metadask.report.selection_advice import advice_record, advice_text
    from metadask.tables import Table

    check_out("--save", save, [file])
    X, y, groups = read_for_guards(file, options)
    selector = MetaSelector(options["candidates"], metric=options["metric"], random_state=seed)
    model = fit_where_asked(lambda: selector.fit(X, y, groups), options)
    if as_json:
        warn_of(model.cautions_)
    print_json(advice_record(model, y)) if as_json else click.echo(advice_text(model, y))
    if save:
        table = Table(file.name, X, y, groups=groups)
        save_model(save, model.candidates_[model.best_name_][-1], table)
        click.echo(f"Saved {model.best_name_} with its training rows to {save}", err=True)

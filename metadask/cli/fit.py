"""``metadask fit``"""

from pathlib import Path
from typing import Any

import click

from metadask.cli.one_table import (
    check_out,
    fit_where_asked,
    labelled_rows,
    read_for_guards,
    warn_of,
)
from metadask.cli.options import FILE, names_option, stacked
from metadask.cli.output import json_option, print_json
from metadask.cli.table_options import fitting_options
from metadask.common.errors import MetadaskError


def _costs(_context: Any, _option: Any, values: tuple[str, ...]) -> dict[str, float] | None:
    """A class may have a comma in its name, so only one after a cost separates two."""
    costs, pending = {}, ""
    for value in values:
        for part in value.split(","):
            name, equals, cost = (pending + part).rpartition("=")
            try:
                costs[name.strip()], pending = float(cost if equals else ""), ""
            except ValueError:
                pending += f"{part},"
        if pending:
            raise click.BadParameter(f"Write CLASS=COST, such as ill=5, not {value!r}.")
    return costs or None


_ESTIMATOR = ("candidates", "metric", "positive", "sensitivity", "costs", "model")
_estimator_options = stacked(
    click.option(
        "--metric",
        metavar="NAME",
        default="error",
        show_default=True,
        help="One of error, balanced_error, roc_auc, log_loss and brier. Only balanced_error, "
        "which treats all classes as equally common, changes the predictions.",
    ),
    click.option(
        "--positive",
        metavar="CLASS",
        help="Of two classes, the one to find. [default: 1 or True, else the rarer]",
    ),
    click.option(
        "--sensitivity",
        type=float,
        metavar="SHARE",
        help="Set the threshold to find this share of the positive class, such as 0.9.",
    ),
    click.option(
        "--costs",
        multiple=True,
        callback=_costs,
        metavar="CLASS=COST",
        help="The cost of getting a row of this class wrong, where others cost 1. Repeatable.",
    ),
    names_option("--candidates", "Built-in classifiers to pool in place of the usual ones."),
    click.option("--model", type=FILE, help="Weights from `metadask train`."),
)


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--save",
    type=FILE,
    metavar="MODEL",
    help="Save the model for `metadask predict`. The file holds the training rows.",
)
@click.option(
    "--report",
    type=FILE,
    metavar="PAGE",
    help="Write one offline HTML page, which holds no training rows.",
)
@_estimator_options
@fitting_options
@json_option
def fit(file: Path, save: Path | None, report: Path | None, as_json: bool, **options: Any) -> None:
    """Fit a model to the table in FILE, and say how far to trust it."""
    from metadask.pretrained.meta_ensemble.diagnostics import Diagnostics
    from metadask.pretrained.meta_ensemble.estimator import MetaEnsemble
    from metadask.report.model.verdict import Verdict

    check_out("--save", save, [file, options["model"]])
    check_out("--report", report, [file, options["model"]])
    if save and report and save.resolve() == report.resolve():
        raise MetadaskError("--save and --report name the same file.")
    X, y, groups = read_for_guards(file, options)
    chosen = {name: options[name] for name in _ESTIMATOR}
    estimator = MetaEnsemble(**chosen, random_state=options["seed"])
    model = fit_where_asked(lambda: estimator.fit(X, y, groups), options)
    rows = labelled_rows(file, y, options["reading"]) if report or as_json else None
    group = None if groups is None else groups.name
    verdict = Verdict(Diagnostics(model, rows), str(y.name), group, command_line=True)
    if as_json:
        warn_of(model.cautions_)
    print_json(verdict.record()) if as_json else click.echo(verdict.text())
    if save:
        model.save(save)
        click.echo(f"Saved the model with its training rows to {save}", err=True)
    if report:
        from metadask.report.model.page import write_model_page

        write_model_page(verdict, report, file.name)
        click.echo(f"Wrote {report}", err=True)

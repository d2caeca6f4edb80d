"""``metadask train``"""

from pathlib import Path
from typing import Any

import click

from metadask.cli.one_table import check_out
from metadask.cli.options import FOLDER, cluster_options, out_option, stacked
from metadask.cli.output import json_option, print_json


@click.group()
def train() -> None:
    """Retrain the weights that ship with metadask.

    One file serves MetaEnsemble, MetaSelector and PointAssessor, whichever command wrote it.
    """


def _training_options(out: str, work: str) -> Any:
    return stacked(
        click.option(
            "--tables",
            required=True,
            multiple=True,
            metavar="PATH",
            help="A folder or a manifest. Repeat it for several. Numeric targets are cut in two.",
        ),
        out_option(out, "The file of weights, for model= and --model."),
        click.option(
            "--work",
            type=FOLDER,
            default=work,
            show_default=True,
            help="The folder for the training tasks. Running again resumes.",
        ),
        click.option(
            "--rounds",
            type=click.IntRange(min=1),
            help="Rounds of tasks from every table. [default: 3]",
        ),
        click.option("--seed", type=click.IntRange(min=0), default=0, help="Seeds the networks."),
        cluster_options,
    )


def _trained(options: dict[str, Any]) -> tuple[Any, dict[str, int]]:
    """Saves the weights, and gives their trainer and what they were trained on."""
    from metadask.engine import connect
    from metadask.pretrained.training.cache import training_tasks
    from metadask.pretrained.training.recipe import Trainer
    from metadask.pretrained.training.tasks import N_ROUNDS
    from metadask.tables import load_tables

    check_out("--out", options["out"], list(map(Path, options["tables"])))
    tables = load_tables(options["tables"], bins=2)
    with connect(options["scheduler"], options["workers"]) as client:
        tasks = training_tasks(tables, options["rounds"] or N_ROUNDS, options["work"], client)
    trainer = Trainer(tasks, options["seed"])
    model = trainer.model()
    model.save(options["out"])
    return trainer, dict(model.about)


def _say_saved(out: Path, counts: dict[str, int]) -> None:
    click.echo(f"Saved {out}: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()))


@train.command()
@_training_options("meta-model.npz", "training-tasks")
def ensemble(**options: Any) -> None:
    """Train the weights."""
    _say_saved(options["out"], _trained(options)[1])


@train.command()
@_training_options("selector.npz", "reproduced/selector-lessons")
def selector(**options: Any) -> None:
    """Train the weights, in the folder of tasks that `metadask reproduce selector` uses."""
    _say_saved(options["out"], _trained(options)[1])


@train.command()
@_training_options("assessor.npz", "assessor-lessons")
@json_option
def assessor(as_json: bool, **options: Any) -> None:
    """Train the weights, and evaluate PointAssessor on families that they have not seen."""
    from metadask.pretrained.training.evaluation import evaluate
    from metadask.pretrained.training.families import SET_ASIDE
    from metadask.pretrained.training.summaries import assessor_figures
    from metadask.report.text import folded_intervals, table_text

    trainer, counts = _trained(options)
    found, figures = evaluate(trainer, options["work"]).assessor, {}
    if len(found):
        parts = {"all folds": found, f"fold {SET_ASIDE}": found[found["fold"] == SET_ASIDE]}
        figures = {name: assessor_figures(part) for name, part in parts.items() if len(part)}
    if as_json:
        about = {"model": options["out"], **counts, "lessons": counts["tasks"]}
        print_json(about | {"unseen_families": figures})
        return
    _say_saved(options["out"], counts)
    for name, each in figures.items():
        click.echo(f"\nOn unseen families, {name}\n{table_text(folded_intervals(each))}")
    if not figures:
        click.echo("Evaluating the model needs tables of 150 rows in several families.")

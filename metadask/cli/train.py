"""``metadask train``"""

from pathlib import Path
from typing import Any

import click

from metadask.cli.one_table import check_out
from metadask.cli.options import FOLDER, cluster_options, out_option, stacked
from metadask.cli.output import json_option, print_json

_SELECTOR_MEMBERS = 8


@click.group()
def train() -> None:
    """Retrain the meta-models that ship with metadask."""


def _training_options(out: str, work: str, users: str) -> Any:
    return stacked(
        click.option("--tables", required=True, metavar="PATH", help="A folder or a manifest."),
        out_option(out, f"The model file, for {users}."),
        click.option(
            "--work",
            type=FOLDER,
            default=work,
            show_default=True,
            help="The folder for the training tasks. Running again resumes.",
        ),
        cluster_options,
    )


def _gather(block_type: Any, rounds: int, options: dict[str, Any], **limits: Any) -> Any:
    """The tables, and the training data from them."""
    from metadask.engine import connect
    from metadask.pretrained.training.cache import training_data
    from metadask.tables import load_tables

    check_out("--out", options["out"], [Path(options["tables"])])
    tables = load_tables(options["tables"], **limits)
    with connect(options["scheduler"], options["workers"]) as client:
        return tables, training_data(block_type, tables, rounds, options["work"], client)


@train.command()
@_training_options("selector.npz", "reproduced/selector-lessons", "MetaSelector(model=...)")
@click.option("--rounds", type=click.IntRange(min=1), help="Rounds of tasks from every table.")
def selector(rounds: int | None, **options: Any) -> None:
    """Train the model behind MetaSelector and `metadask select`."""
    from metadask.pretrained.training.selector.fitting import fit_network
    from metadask.pretrained.training.selector.tasks import N_ROUNDS, SelectorBlock

    _, data = _gather(SelectorBlock, rounds or N_ROUNDS, options)
    fit_network(data, n_members=_SELECTOR_MEMBERS).save(options["out"])
    click.echo(f"Trained on {len(data.tasks):,} tasks. Saved {options['out']}")


@train.command()
@_training_options(
    "assessor.npz", "assessor-lessons", "PointAssessor(model=...) and assess --model"
)
@click.option(
    "--rounds",
    type=click.IntRange(1, 100),
    default=3,
    show_default=True,
    help="Each round derives four tasks from every family of tables.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seeds the network.")
@json_option
def assessor(rounds: int, seed: int, as_json: bool, **options: Any) -> None:
    """Train PointAssessor's meta-model, and evaluate it on families that it has not seen."""
    from metadask.pretrained.training.assessor.evaluation import train_assessor
    from metadask.pretrained.training.assessor.tasks import AssessorBlock
    from metadask.report.text import folded_intervals, table_text
    from metadask.tables.checked import MOST_CLASSES

    out, work = options["out"], options["work"]
    tables, tasks = _gather(AssessorBlock, rounds, options, max_classes=MOST_CLASSES)
    counts, figures = train_assessor(tables, tasks, out, work, rounds=rounds, seed=seed)
    if as_json:
        print_json({"model": out, **counts, "unseen_families": figures})
        return
    about = f"{counts['tables']:,} tables, {counts['families']:,} families, {len(tasks):,} tasks"
    click.echo(f"Saved {out}: {about}")
    for name, each in figures.items():
        click.echo(f"\nOn unseen families, {name}\n{table_text(folded_intervals(each))}")
    if not figures:
        click.echo("No table has the 150 rows that evaluating the model needs.")

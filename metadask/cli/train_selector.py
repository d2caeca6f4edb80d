"""``metadask train selector``"""

from pathlib import Path

import click

from metadask.cli.one_table import check_out
from metadask.cli.options import cluster_options

_MEMBERS = 8


@click.command()
@click.option("--tables", metavar="PATH", required=True, help="A folder or a manifest.")
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    default="reproduced/selector-lessons",
    show_default=True,
    help="The folder for computed tasks. Running again resumes.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="selector.npz",
    show_default=True,
    help="The model file, for MetaSelector(model=...).",
)
@click.option("--rounds", type=click.IntRange(min=1), help="Rounds of tasks from every table.")
@cluster_options
def selector(
    tables: str,
    work: Path,
    out: Path,
    rounds: int | None,
    scheduler: str | None,
    workers: int | None,
) -> None:
    """Train the model behind MetaSelector and `metadask select`."""
    from metadask.engine import connect
    from metadask.pretrained.training.selector.fitting import fit_network
    from metadask.pretrained.training.selector.meta_dataset import N_ROUNDS, gather_training_data
    from metadask.tables import load_tables

    check_out("--out", out, [Path(tables)])
    found = load_tables(tables)
    with connect(scheduler, workers) as client:
        syllabus = gather_training_data(found, rounds or N_ROUNDS, work, client)
    fit_network(syllabus, n_members=_MEMBERS).save(out)
    click.echo(f"Trained on {len(syllabus.tasks):,} tasks. Saved {out}")

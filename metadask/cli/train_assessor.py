"""``metadask train assessor``"""

from pathlib import Path

import click

from metadask.cli.one_table import check_out
from metadask.cli.options import cluster_options
from metadask.cli.output import json_option, print_json


@click.command()
@click.option("--tables", required=True, metavar="PATH", help="A folder or a manifest.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="assessor.npz",
    show_default=True,
    help="The model file, for PointAssessor(model=...) and assess --model.",
)
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    default="assessor-lessons",
    show_default=True,
    help="The folder for the training tasks. Running again resumes.",
)
@click.option(
    "--rounds",
    type=click.IntRange(1, 100),
    default=3,
    show_default=True,
    help="Each round derives four tasks from every family of tables.",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seeds the network.")
@cluster_options
@json_option
def assessor(
    tables: str,
    out: Path,
    work: Path,
    rounds: int,
    seed: int,
    scheduler: str | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Train PointAssessor's meta-model, and judge it on families that it has not seen."""
    from metadask.engine import connect
    from metadask.pretrained.training.assessor.evaluation import summary
    from metadask.pretrained.training.assessor.run import train_assessor
    from metadask.report.text import folded_intervals, table_text

    check_out("--out", out, [Path(tables)])
    with connect(scheduler, workers) as client:
        trained = train_assessor(
            tables, out, work, rounds=rounds, seed=seed, client=client, progress=True
        )
    counts = {
        "tables": trained.n_tables,
        "families": trained.n_families,
        "lessons": trained.n_lessons,
    }
    marks = trained.marks
    parts = {"all folds": marks, "fold 0": marks.query("fold == 0")} if len(marks) else {}
    figures = {name: summary(part) for name, part in parts.items() if len(part)}
    if as_json:
        records = {name: each.reset_index().to_dict("records") for name, each in figures.items()}
        print_json({"model": out, **counts, "unseen_families": records})
        return
    click.echo(f"Saved {out}: " + ", ".join(f"{n:,} {what}" for what, n in counts.items()))
    for name, each in figures.items():
        click.echo(f"\nOn unseen families, {name}\n{table_text(folded_intervals(each))}")
    if not figures:
        click.echo("No table has the 150 rows that judging the model needs.")

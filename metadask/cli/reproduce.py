"""``metadask reproduce``"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from metadask.cli.options import cluster_options
from metadask.cli.output import json_option, print_json
from metadask.common.names import look_up

if TYPE_CHECKING:
    from metadask.experiments import Reproduction


@click.command()
@click.argument("name")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="reproduced",
    show_default=True,
    help="The folder for stores and figures. Running again resumes.",
)
@click.option("--tables", metavar="PATH", help="A folder or a manifest, for studies on tables.")
@click.option("--n-datasets", "--datasets", type=click.IntRange(min=1), metavar="N")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@cluster_options
@json_option
def reproduce(
    name: str,
    out: Path,
    tables: str | None,
    n_datasets: int | None,
    seed: int,
    scheduler: str | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Run a published study, and print its figures beside ours. See `metadask list studies`."""
    from metadask.engine import connect
    from metadask.experiments import EXPERIMENTS, Setting

    experiment = look_up("study", name, EXPERIMENTS)
    with connect(scheduler, workers) as client:
        found = experiment(Setting(out, client, seed, n_datasets, tables, progress=True))
    print_json(_records(found)) if as_json else click.echo(found)


def _records(found: "Reproduction") -> dict[str, object]:
    tables = {name: table.reset_index().to_dict("records") for name, table in found.tables.items()}
    return {"title": found.title, "tables": tables, "notes": found.notes, "figures": found.figures}

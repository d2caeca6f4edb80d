"""``metadask reproduce``"""

from dataclasses import asdict
from typing import Any

import click

from metadask.cli.options import FOLDER, cluster_options, out_option
from metadask.cli.output import json_option, print_json
from metadask.common.names import look_up


@click.command()
@click.argument("name")
@out_option("reproduced", "The folder for stores and figures. Running again resumes.", FOLDER)
@click.option(
    "--tables",
    metavar="PATH",
    multiple=True,
    callback=lambda _context, _option, paths: list(paths) or None,
    help="A folder or a manifest, for studies on tables. Repeat it for several.",
)
@click.option("--n-datasets", "--datasets", type=click.IntRange(min=1), metavar="N")
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="Seeds the studies.",
)
@cluster_options
@json_option
def reproduce(
    name: str, scheduler: str | None, workers: int | None, as_json: bool, **options: Any
) -> None:
    """Run a published study, and print its figures beside ours. See `metadask list studies`."""
    from metadask.engine import connect
    from metadask.experiments import EXPERIMENTS, Setting

    experiment = look_up("study", name, EXPERIMENTS)
    with connect(scheduler, workers) as client:
        found = experiment(Setting(client=client, progress=True, **options))
    print_json(asdict(found)) if as_json else click.echo(found)

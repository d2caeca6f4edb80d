"""``metadask run``"""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from metadask.cli.options import cluster_options, run_options
from metadask.cli.output import json_option, print_json
from metadask.cli.status import status


@click.command()
@click.argument("study_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--store", required=True, metavar="PATH", help="A folder or an s3:// address.")
@cluster_options
@run_options
@click.option("--dry-run", is_flag=True, help="Only estimate the time and the disk space.")
@click.option(
    "--no-accelerate", is_flag=True, help="Refit scikit-learn's estimators on every fold."
)
@click.option("--detach", is_flag=True, help="Hand the study to the scheduler, and return.")
@json_option
@click.pass_context
def run(
    context: click.Context,
    study_file: Path,
    store: str,
    scheduler: str | None,
    dry_run: bool,
    no_accelerate: bool,
    detach: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run or resume the study in a TOML file."""
    from metadask.cli.study_file import read_study
    from metadask.engine import connect

    study = read_study(study_file, accelerate=False) if no_accelerate else read_study(study_file)
    if dry_run:
        settings = {name: options[name] for name in ("workers", "time_limit")}
        with connect(scheduler) if scheduler else nullcontext():
            estimate = study.dry_run(store, **settings)
        figures = asdict(estimate) | {"seconds": estimate.seconds}
        print_json(figures) if as_json else click.echo(estimate)
        return
    if detach:
        study.start(store, scheduler, detach=True, progress=False, **options)
    else:
        study.run(store, scheduler, progress=True, **options)
    context.invoke(status, store=store, as_json=as_json)

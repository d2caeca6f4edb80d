"""Options of the commands that compute."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def cluster_options(command: Command) -> Command:
    """Add `scheduler` and `workers`, to pass on to ``connect`` or ``study.run``."""
    scheduler = click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Use a running Dask scheduler, such as tcp://host:8786 or tls://host:8786.",
    )
    workers = click.option(
        "--workers",
        type=click.IntRange(min=1),
        metavar="N",
        help="Start N local worker processes. [default: one for each core]",
    )
    return scheduler(workers(command))


def run_options(command: Command) -> Command:
    """Add `time_limit`, `retry`, `raise_errors` and `check_code`, to pass on to ``study.run``."""
    options = [
        click.option(
            "--time-limit",
            type=click.FloatRange(min=0, min_open=True),
            metavar="SECONDS",
            help="Mark a cell as timed out after so long.",
        ),
        click.option("--retry", is_flag=True, help="Retry failed, timed-out and crashed cells."),
        click.option("--raise-errors", is_flag=True, help="Stop at the first failure."),
        click.option(
            "--check-code/--no-check-code",
            default=True,
            help="Recompute a stored cell of your own code, to catch edits. [default: check]",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command

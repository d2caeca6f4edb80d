"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def stacked(*options: Command) -> Command:
    """One decorator for several, which ``--help`` lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def out_option(default: str, about: str, kind: Any = FILE) -> Command:
    return click.option("--out", type=kind, default=default, show_default=True, help=about)


def names_option(flag: str, about: str) -> Command:
    return click.option(flag, multiple=True, callback=_names, metavar="A,B", help=about)


def _names(_context: Any, _option: Any, values: tuple[str, ...]) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",") if name.strip()] or None


score_option = click.option(
    "--score", metavar="NAME", help="A stored scorer to go by instead of the error."
)

# To pass on to ``connect`` or ``study.run``.
cluster_options = stacked(
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Use a running Dask scheduler, such as tcp://host:8786 or tls://host:8786.",
    ),
    click.option(
        "--workers",
        type=click.IntRange(min=1),
        metavar="N",
        help="Start N local worker processes. [default: one for each core]",
    ),
)

# To pass on to ``study.run``.
run_options = stacked(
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
)

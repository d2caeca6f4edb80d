"""The ``metadask`` command, and how mistakes and warnings reach the terminal."""

import gc
import warnings
from typing import Any

import click

from metadask.cli.assess import assess
from metadask.cli.cancel import cancel
from metadask.cli.compare import compare
from metadask.cli.compile import compile_kernels
from metadask.cli.describe import describe
from metadask.cli.evaluate import evaluate
from metadask.cli.export import export
from metadask.cli.fit import fit
from metadask.cli.listing import list_names
from metadask.cli.output import escaped, escaping_output
from metadask.cli.predict import predict
from metadask.cli.report import report
from metadask.cli.reproduce import reproduce
from metadask.cli.rewrite import drop, merge
from metadask.cli.run import run
from metadask.cli.select import select
from metadask.cli.status import status
from metadask.cli.train import train
from metadask.cli.verify import verify
from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name

_FOR_STUDIES = [
    run,
    reproduce,
    status,
    cancel,
    verify,
    evaluate,
    compare,
    report,
    export,
    list_names,
]
_FOR_STORES = [merge, drop]
_FOR_TABLES = [describe, fit, select, predict, assess, train]


class _Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in self.commands and not args[0].startswith("-"):
            raise click.UsageError(str(unknown_name("command", args[0], self.commands)), ctx)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings(), escaping_output():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except KeyboardInterrupt as interrupt:
                for note in getattr(interrupt, "__notes__", ()):
                    click.echo(f"\n{note}", err=True, nl=False)
                raise
            except BrokenPipeError:
                raise
            except click.ClickException as error:  # click prints it once the streams are restored.
                error.message = escaped(error.message)  # type: ignore[misc]
                raise
            except (MetadaskError, OSError) as error:
                raise click.ClickException(escaped(str(error))) from error
            except MemoryError as error:
                raise click.ClickException(f"Out of memory. {error}".strip()) from error


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(escaped(f"Warning: {message}"), err=True)


@click.group(
    cls=_Commands,
    commands=[*_FOR_STUDIES, *_FOR_STORES, *_FOR_TABLES, compile_kernels],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="metadask")
def main() -> None:
    """The best classifier for a small table, and meta-learning studies on a Dask cluster."""
    # Imports make a million lasting objects, which Python would search for garbage as they come.
    gc.set_threshold(50_000)

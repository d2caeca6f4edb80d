"""``metadask verify``"""

from dataclasses import asdict

import click

from metadask.cli.output import json_option, print_json

_MOST_LISTED = 20


@click.command()
@click.argument("store")
@click.option("--check-only", is_flag=True, help="Report damage, but repair nothing.")
@json_option
def verify(store: str, check_only: bool, as_json: bool) -> None:
    """Find damaged or lost chunks, and make their cells pending.

    Running the study again then recomputes them. The exit status is 1 if there was any damage.
    """
    from metadask.store import verify as verify_store

    verdict = verify_store(store, repair=not check_only)
    if as_json:
        repaired = bool(verdict.damaged) and not check_only
        print_json({"ok": not verdict.damaged, "repaired": repaired, **asdict(verdict)})
    elif not verdict.damaged:
        click.echo(f"No damage in {verdict.chunks:,} chunks.")
    else:
        for name, problem in list(verdict.damaged.items())[:_MOST_LISTED]:
            click.echo(f"{name} {problem}")
        advice = "Run this without --check-only, then the" if check_only else "Run the"
        click.echo(
            f"Damaged: {len(verdict.damaged):,}. Cells lost: {verdict.cells:,}. "
            f"{advice} study again to restore everything."
        )
    if verdict.damaged:
        raise SystemExit(1)

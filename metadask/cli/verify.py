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

    found = verify_store(store, repair=not check_only)
    if as_json:
        repaired = bool(found.damaged) and not check_only
        print_json({"ok": not found.damaged, "repaired": repaired, **asdict(found)})
    elif not found.damaged:
        click.echo(f"No damage in {found.chunks:,} chunks.")
    else:
        for name, problem in list(found.damaged.items())[:_MOST_LISTED]:
            click.echo(f"{name} {problem}")
        advice = "Run this without --check-only, then the" if check_only else "Run the"
        click.echo(
            f"Damaged: {len(found.damaged):,}. Cells lost: {found.cells:,}. "
            f"{advice} study again to restore everything."
        )
    if found.damaged:
        raise SystemExit(1)

"""``metadask report``"""

from pathlib import Path

import click


@click.command()
@click.argument("store")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The HTML file to write.",
)
@click.option("--selectors", metavar="A,B", help="For a selection study, as for `evaluate`.")
def report(store: str, out: Path, selectors: str | None) -> None:
    """Write one offline HTML page about a study of any kind, finished or not."""
    from metadask.report import write_report

    names = None if selectors is None else selectors.replace(",", " ").split()
    click.echo(f"Saved {write_report(store, out, selectors=names)}")

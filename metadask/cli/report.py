"""``metadask report``"""

from pathlib import Path

import click

from metadask.cli.options import out_option, score_option


@click.command()
@click.argument("store")
@out_option("report.html", "The HTML file to write.")
@click.option("--selectors", metavar="A,B", help="For a selection study, as for `evaluate`.")
@score_option
def report(store: str, out: Path, selectors: str | None, score: str | None) -> None:
    """Write one offline HTML page about a study of any kind, finished or not."""
    from metadask.report.page import write_report

    names = None if selectors is None else selectors.replace(",", " ").split()
    click.echo(f"Saved {write_report(store, out, selectors=names, score=score)}")

"""``metadask compare``"""

from typing import Any

import click

from metadask.cli.options import names_option, score_option, stacked
from metadask.cli.output import json_option, print_json

_shared = stacked(
    click.argument("store"),
    score_option,
    names_option("--classifiers", "The classifiers to include. [default: all]"),
    click.option("--seed", type=int, help="Seeds the resampling."),
    click.option("--latex", is_flag=True, help="Print LaTeX tables instead of text."),
    json_option,
)


@click.group()
def compare() -> None:
    """Compare the classifiers or the validation procedures of a study."""


@compare.command()
@_shared
@click.option("--n-train", type=int, metavar="N", help="The size. [default: the smallest]")
@click.option("--rope", type=float, help="The largest negligible difference. [default: 0.01]")
def classifiers(store: str, latex: bool, as_json: bool, **options: Any) -> None:
    """Mean ranks, with Friedman's, Wilcoxon's and the Bayesian signed-rank test."""
    from metadask.report.kinds.classifiers import compare_classifiers

    _require_one_format(latex, as_json)
    found = compare_classifiers(store, **_given(options))
    if as_json:
        about = {"score": found.score.name, "n_train": found.n_train, "rope": found.rope}
        tests = {"ranks": found.ranks.to_dict(), "friedman": found.friedman.to_dict()}
        pairs = found.pairs.merge(found.bayesian).to_dict("records")
        print_json({**about, "table": found.table.to_dict("index"), **tests, "pairs": pairs})
    else:
        click.echo(found.to_latex() if latex else found)


@compare.command()
@_shared
@names_option("--procedures", "Stored procedures, and cv. [default: all that are stored]")
@click.option("--resamples", type=int, help="For the bootstrap correction. [default: 200]")
@click.option("--max-datasets", type=int, help="At each size. [default: 20000]")
def procedures(store: str, latex: bool, as_json: bool, **options: Any) -> None:
    """Bias, spread, regret and the optimism of the winner's estimate."""
    import metadask as md
    from metadask.report.export.latex import latex_tables

    _require_one_format(latex, as_json)
    found = md.compare_procedures(store, **_given(options))
    if as_json:
        print_json({**found.attrs, "procedures": found.to_dataframe()})
    else:
        click.echo(latex_tables(md.summarise(found)) if latex else md.summarise(found))


def _require_one_format(latex: bool, as_json: bool) -> None:
    if latex and as_json:
        raise click.UsageError("Choose --latex or --json.")


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}

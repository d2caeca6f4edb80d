"""``metadask evaluate``"""

from contextlib import nullcontext
from typing import Any

import click

from metadask.cli.options import cluster_options, names_option, score_option
from metadask.cli.output import json_option, print_json


@click.command()
@click.argument("store")
@names_option("--selectors", "Selectors from `metadask list`, and the study's procedures.")
@names_option("--features", "What trained selectors see. [default: CV errors, spread, measures]")
@names_option("--classifiers", "The candidates. [default: all]")
@score_option
@click.option("--split", metavar="grouped|plain|half|given", help="[default: grouped]")
@click.option("--folds", type=int, help="Folds at the meta-level. [default: 10]")
@click.option("--ties", metavar="expected|first", help="[default: expected]")
@click.option("--true-size", type=int, metavar="N", help="Score picks by the truth at this size.")
@click.option("--all-datasets", is_flag=True, help="Keep tables that miss some sizes of a sweep.")
@click.option("--detail", is_flag=True, help="Also give each dataset's pick and regret.")
@click.option("--max-train", type=int, help="Datasets to train selectors on. [default: 20000]")
@click.option("--repeats", type=int, metavar="N", help="Use the first N repeats. [default: all]")
@click.option("--seed", type=int, help="Seeds the splits, the selectors and the intervals.")
@cluster_options
@json_option
def evaluate(
    store: str,
    scheduler: str | None,
    workers: int | None,
    all_datasets: bool,
    repeats: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Evaluate selectors on the results in a store or an ASlib folder."""
    import metadask as md
    from metadask.report.text import scores_records, scores_text

    results = store if repeats is None else md.open_results(store, repeats=repeats)
    given = {name: value for name, value in options.items() if value is not None}
    with md.connect(scheduler, workers) if scheduler or workers else nullcontext():
        scores = md.evaluate(results, common_datasets=not all_datasets, **given)
    print_json(scores_records(scores)) if as_json else click.echo(scores_text(scores))

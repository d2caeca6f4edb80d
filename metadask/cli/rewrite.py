"""``metadask merge`` and ``metadask drop``, which write a new store from others."""

import click

from metadask.common.wording import counted

_out_option = click.option(
    "--out", required=True, metavar="STORE", help="The new store, which must not exist."
)


@click.command()
@click.argument("stores", nargs=-1, required=True)
@_out_option
def merge(stores: tuple[str, ...], out: str) -> None:
    """Join two or more stores of one study into a new store.

    They may hold different classifiers, measures, tables, sizes, draws, repeats, procedures and
    scorers, overlap, and be unfinished. No input is changed.
    """
    from metadask.store import merge as merge_stores

    merge_stores(*stores, out=out)
    _report(out)


@click.command()
@click.argument("store")
@click.option(
    "--classifier",
    "--transform",
    "classifiers",
    multiple=True,
    metavar="NAME",
    help="Leave it out, with its ensembles or layers. Repeat for more.",
)
@click.option("--table", "tables", multiple=True, metavar="NAME", help="Likewise for a table.")
@_out_option
def drop(store: str, classifiers: tuple[str, ...], tables: tuple[str, ...], out: str) -> None:
    """Copy a store without some classifiers or tables.

    The store itself is not changed.
    """
    from metadask.store import drop as drop_from

    drop_from(store, out=out, classifiers=classifiers, tables=tables)
    _report(out)


def _report(out: str) -> None:
    from metadask.store import Status, Store

    store = Store.open(out)
    cells = store.count_statuses().total()
    datasets = counted(store.manifest.n_datasets, "dataset")
    click.echo(f"Wrote {store}: {counted(int(cells.sum()), 'cell')} on {datasets}.")
    if pending := cells[Status.PENDING]:
        click.echo(f"Pending: {pending:,}. Run the whole study on it to compute them.")

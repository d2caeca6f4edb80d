"""``metadask cancel``"""

import click


@click.command()
@click.argument("store")
def cancel(store: str) -> None:
    """Stop the run that is writing to a store, from any process.

    Finished cells are saved and the rest stay pending.
    """
    from metadask.store.stopping import stop_run

    stopped = stop_run(store)
    click.echo("Stopped. Run the study again to go on." if stopped else "No study is running.")

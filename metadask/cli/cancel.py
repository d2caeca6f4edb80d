"""``metadask cancel``"""

import click


@click.command()
@click.argument("store")
def cancel(store: str) -> None:
    """Stop the run that is writing to a store, from any process.

    Finished cells are saved and the rest stay pending.
    """
    from metadask.store import Store

    stopped = Store.open(store).stop_run()
    click.echo("Stopped. Run the study again to go on." if stopped else "No study is running.")

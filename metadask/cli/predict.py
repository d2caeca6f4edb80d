"""``metadask predict``"""

import click


@click.command()
def predict() -> None:
    raise NotImplementedError

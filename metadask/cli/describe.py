"""``metadask describe``"""

import click


@click.command()
def describe() -> None:
    raise NotImplementedError

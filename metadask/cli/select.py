"""``metadask select``"""

import click


@click.command()
def select() -> None:
    raise NotImplementedError

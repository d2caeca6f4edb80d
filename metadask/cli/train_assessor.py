"""``metadask train assessor``"""

import click


@click.command()
def assessor() -> None:
    raise NotImplementedError

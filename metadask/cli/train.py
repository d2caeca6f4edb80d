"""``metadask train``"""

import click


@click.group()
def train() -> None:
    """Retrain the meta-models that ship with metadask."""

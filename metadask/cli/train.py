"""``metadask train``"""

import click

from metadask.cli.train_assessor import assessor
from metadask.cli.train_selector import selector


@click.group()
def train() -> None:
    """Retrain the meta-models that ship with metadask."""


train.add_command(selector)
train.add_command(assessor)

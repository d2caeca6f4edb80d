"""Arguments in, text or JSON out.

Command modules import the numeric stack inside their functions, so that ``--help`` is instant.
"""

from metadask.cli.group import main

__all__ = ["main"]

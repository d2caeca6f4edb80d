"""Reasons to doubt an estimate that is made from a table. They warn, and change nothing.

``python -m benchmarks.guards`` measures what a change of a threshold here gains and costs.
"""

from metadask.tables.guards.caution import Caution, CautionWarning
from metadask.tables.guards.columns import leaking_columns
from metadask.tables.guards.drift import drift
from metadask.tables.guards.rare_classes import rare_classes
from metadask.tables.guards.screened import Screened
from metadask.tables.guards.subjects import repeated_subjects

__all__ = ["Caution", "CautionWarning", "Screened", "cautions_for"]


def cautions_for(table: Screened) -> list[Caution]:
    """The gravest first. No column is blamed twice."""
    found = repeated_subjects(table)
    found += leaking_columns(table, _named(found))
    return [*found, *drift(table, _named(found)), *rare_classes(table)]


def _named(cautions: list[Caution]) -> set[str]:
    return {name for each in cautions for name in each.columns}

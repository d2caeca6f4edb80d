"""The tables that a published study runs on when it is given none."""

from typing import Any

from metadask.tables import Table, load_tables
from metadask.universes import Banana, Circular, Difficult, Gaussian, Highleyman, Lithuanian
from metadask.universes.base import Identity

NOT_THE_SAME_TABLES = (
    "The paper's own tables are not available, so our figures are comparable with its figures in "
    "kind, not in value."
)

# As in the thesis, tables have two classes and a modest width.
THESIS_LIMITS: dict[str, Any] = {"two_classes": True, "max_features": 64}
THESIS_NOTES = [
    NOT_THE_SAME_TABLES,
    "Used: the two largest classes of each table with at most "
    f"{THESIS_LIMITS['max_features']} features.",
]

_ROWS = 500
_TABLES_PER_GENERATOR = 3
_GENERATORS = (
    Gaussian(n_features=10, separation=(1, 3)),
    Difficult(n_features=10, across=(1.5, 3.5)),
    Circular(n_features=5, offset=(0, 2)),
    Banana(noise=(0.5, 2)),
    Lithuanian(noise=(0.5, 2)),
    Highleyman(priors="equal"),
)


def default_tables() -> dict[str, Table]:
    """The tables that scikit-learn bundles, and a few from each generator, which are one family."""
    tables = {table.name: table for table in load_tables("bundled")}
    for generator in _GENERATORS:
        for draw in range(_TABLES_PER_GENERATOR):
            rows = generator.draw(Identity(0, generator.name, draw), _ROWS, 1).train
            name = f"{generator.name}-{draw}"
            tables[name] = Table(name, rows.raw, rows.labels, family=generator.name)
    return tables

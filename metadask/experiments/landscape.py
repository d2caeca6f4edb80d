"""A stand-in for the thesis's landscape: many tables across complexity, from five problems."""

from contextlib import suppress
from itertools import count

from metadask.tables import Table
from metadask.universes import AtComplexity, Banana, Circular, Difficult, Highleyman, Lithuanian
from metadask.universes.base import Identity, LeftOut

_ROWS = 500
_TARGETS = {"F1": (0.1, 2.0), "N1": (0.1, 0.6)}
_PROBLEMS = (Difficult(n_features=8), Circular(n_features=8), Highleyman(), Banana(), Lithuanian())


def landscape_tables(n_tables: int, seed: int) -> dict[str, Table]:
    """So many tables, shared equally among the problems, which are their families."""
    tables: dict[str, Table] = {}
    for number, problem in enumerate(_PROBLEMS, 1):
        universe, draws = AtComplexity(problem, _TARGETS, n_rows=_ROWS, tolerance=0.05), count()
        while len(tables) * len(_PROBLEMS) < number * n_tables:
            with suppress(LeftOut):
                identity = Identity(seed, problem.name, next(draws))
                rows = universe.draw(identity, _ROWS, 1).train
                name = f"{problem.name}-{identity.draw}"
                tables[name] = Table(name, rows.raw, rows.labels, family=problem.name)
    return tables

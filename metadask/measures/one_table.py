"""Measuring one table."""

from typing import Any

import pandas as pd

from metadask.measures.registry import resolve
from metadask.measures.sample import Sample


def measure(X: Any, y: Any, measures: Any = "simple", *, seed: int = 0) -> pd.Series:
    """Meta-features of a table, by name."""
    sample = Sample(X, y, seed)
    return pd.Series({each.name: each.compute(sample) for each in resolve(measures)})

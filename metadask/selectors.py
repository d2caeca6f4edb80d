"""Selectors to configure or to subclass, for `evaluate`."""

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.adapted import Regression
from metadask.analysis.selectors.base import MetaDataset, Selector
from metadask.analysis.selectors.hybrid import Hybrid
from metadask.analysis.selectors.pairwise import Pairwise
from metadask.analysis.selectors.procedures import BestEstimate
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import Winner

__all__ = [
    "BestEstimate",
    "Evidence",
    "Hybrid",
    "MetaDataset",
    "Pairwise",
    "Regression",
    "Regret",
    "Selector",
    "Winner",
]

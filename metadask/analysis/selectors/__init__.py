"""Rules that pick a classifier for a dataset."""

from metadask.analysis.selectors.base import MetaDataset, Selector, lowest, shared
from metadask.analysis.selectors.baselines import LowestCV, Oracle, Random
from metadask.analysis.selectors.hybrid import Hybrid
from metadask.analysis.selectors.pairwise import Pairwise
from metadask.analysis.selectors.registry import SELECTORS, named_selectors
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import META_LDA, Winner

__all__ = [
    "META_LDA",
    "SELECTORS",
    "Hybrid",
    "LowestCV",
    "MetaDataset",
    "Oracle",
    "Pairwise",
    "Random",
    "Regret",
    "Selector",
    "Winner",
    "lowest",
    "named_selectors",
    "shared",
]

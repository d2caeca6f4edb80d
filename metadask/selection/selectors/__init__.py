"""Rules that pick a classifier for a dataset."""

from metadask.selection.selectors.base import Experience, Selector, lowest
from metadask.selection.selectors.baselines import LowestCV, Oracle, Random
from metadask.selection.selectors.hybrid import Hybrid
from metadask.selection.selectors.pairwise import Pairwise
from metadask.selection.selectors.registry import SELECTORS, named_selectors
from metadask.selection.selectors.regret import Regret
from metadask.selection.selectors.winner import META_LDA, Winner

__all__ = [
    "META_LDA",
    "SELECTORS",
    "Experience",
    "Hybrid",
    "LowestCV",
    "Oracle",
    "Pairwise",
    "Random",
    "Regret",
    "Selector",
    "Winner",
    "lowest",
    "named_selectors",
]

"""Selectors to configure or to subclass, for `evaluate`."""

from metadask.analysis.selectors.base import Selector
from metadask.analysis.selectors.hybrid import Hybrid
from metadask.analysis.selectors.pairwise import Pairwise
from metadask.analysis.selectors.regret import Regret
from metadask.analysis.selectors.winner import Winner

__all__ = ["Hybrid", "Pairwise", "Regret", "Selector", "Winner"]

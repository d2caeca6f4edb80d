"""Selectors to configure or to subclass, for `evaluate`."""

from metadask.analysis.selectors import Hybrid, Pairwise, Regret, Selector, Winner

__all__ = ["Hybrid", "Pairwise", "Regret", "Selector", "Winner"]

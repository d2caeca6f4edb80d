"""Selectors to configure or to subclass, for `evaluate`."""

from metadask.selection.selectors import Hybrid, Pairwise, Regret, Selector, Winner

__all__ = ["Hybrid", "Pairwise", "Regret", "Selector", "Winner"]

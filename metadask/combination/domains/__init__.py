"""Domains of competence: where in measure space each classifier wins."""

from metadask.combination.domains.analysis import Competence, competence

__all__ = ["Competence", "competence"]

"""Domains of competence: where in measure space each classifier wins."""

from metadask.analysis.competence.domains import Competence, competence

__all__ = ["Competence", "competence"]

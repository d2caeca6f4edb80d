"""Domains of competence: where in measure space each classifier wins."""

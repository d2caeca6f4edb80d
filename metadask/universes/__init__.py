"""Distributions over datasets."""

"""Grouped splits, intervals and the saved-model format."""

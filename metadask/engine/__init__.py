"""Blocks, the graph, submission and failures."""

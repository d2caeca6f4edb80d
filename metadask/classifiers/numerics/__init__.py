"""Compiled numerics that several families of classifier share."""

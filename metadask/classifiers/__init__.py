"""Estimators and their compiled kernels."""

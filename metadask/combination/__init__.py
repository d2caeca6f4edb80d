"""Classifier-combination studies."""

"""Classifier-selection studies."""

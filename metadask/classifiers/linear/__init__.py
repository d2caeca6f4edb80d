"""Classifiers whose class scores are linear in the features."""

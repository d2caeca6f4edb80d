"""Classifiers that model each class as a Gaussian."""

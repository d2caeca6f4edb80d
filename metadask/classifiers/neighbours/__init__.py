"""Classifiers that ask the nearby training rows."""

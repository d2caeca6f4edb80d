"""Rules that pick a classifier for a dataset."""

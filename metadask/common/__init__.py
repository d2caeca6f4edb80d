"""Errors, names, seeds, folds and compilation, shared by every floor."""

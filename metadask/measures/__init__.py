"""Meta-features of a dataset."""

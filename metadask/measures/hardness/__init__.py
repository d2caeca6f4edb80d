"""Meta-features of single points."""

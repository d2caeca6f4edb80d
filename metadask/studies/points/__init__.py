"""The point study: whether a classifier is right, point by point."""

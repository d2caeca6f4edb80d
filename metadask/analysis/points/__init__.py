"""Training and judging meta-classifiers on the results of a point study."""

"""Training and evaluating meta-classifiers on the results of a point study."""

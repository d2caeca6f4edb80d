"""A set of members on one training set: out-of-fold answers, calibration and pooling."""

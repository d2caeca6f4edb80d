"""The classifiers that the shipped estimators pool.

The shipped weights were learnt on their answers, so any change here needs a retraining.
"""

"""The classifiers whose opinions describe a point, in a point study and to release 1's assessor.

Stores and weights that users keep rest on these numbers, so nothing here may change what it
computes. The shipped estimators pool `metadask.ensemble.members` instead.
"""

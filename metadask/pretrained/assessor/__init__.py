"""The estimators that say how likely a prediction is to be right."""

"""The classifier-selection study: cross-validation beside the true error."""

"""Out-of-fold and test predictions of any classifier."""

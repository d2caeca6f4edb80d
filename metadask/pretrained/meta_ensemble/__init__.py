"""`MetaEnsemble`, and all that it can say about one table."""

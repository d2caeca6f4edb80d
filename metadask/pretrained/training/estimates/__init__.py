"""Learning and judging the intervals and the forecast of `MetaEnsemble`."""

"""Training and judging selectors on the results of a selection study."""

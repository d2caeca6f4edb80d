"""Training and evaluating selectors on the results of a selection study."""

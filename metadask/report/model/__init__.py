"""The verdict on one fitted `MetaEnsemble`, and its page."""

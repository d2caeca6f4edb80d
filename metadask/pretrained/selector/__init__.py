"""The shipped selector: what it observes, how it ranks, and `MetaSelector`."""

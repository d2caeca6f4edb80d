"""Training the shipped weights, and evaluating them on families that they never saw.

`tasks` draws training sets and runs the members on them, and `cache` keeps the results. `recipe`
fits the pooling network and then the selector's, and `evaluation` scores them.
"""

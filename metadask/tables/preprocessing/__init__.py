"""From typed columns to the matrices that classifiers get."""

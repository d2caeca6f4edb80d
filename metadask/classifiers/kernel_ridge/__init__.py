"""A committee of kernel ridge classifiers, weighted by how they do on left-out rows."""

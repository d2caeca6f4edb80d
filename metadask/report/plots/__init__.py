"""The plots that `metadask.plots` offers."""

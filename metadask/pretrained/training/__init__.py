"""Training a shipped model, and judging it on families that it never saw."""

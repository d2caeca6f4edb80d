"""Point-by-point studies."""

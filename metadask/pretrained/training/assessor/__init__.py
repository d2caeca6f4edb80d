"""Training and judging the shipped assessor."""

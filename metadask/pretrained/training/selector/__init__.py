"""Training and judging the shipped selector."""

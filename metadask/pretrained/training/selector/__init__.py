"""Training and evaluating the shipped selector."""

"""Training and evaluating the shipped assessor."""

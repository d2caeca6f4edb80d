"""Training a shipped model, and evaluating it on families that it never saw.

`tasks` draws the training sets, `cache` computes and keeps them, and `families` holds some out.
Each model's package says what it records of a task, its loss and its figures.
"""

"""Ripper, the rule learner of Cohen (1995)."""

"""The estimators with shipped weights, and how those are trained and judged."""

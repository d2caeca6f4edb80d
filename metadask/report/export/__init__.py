"""Results for other tools: tidy tables, LaTeX and ASlib."""

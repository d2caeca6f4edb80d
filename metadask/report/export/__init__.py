"""Results for other tools: tidy tables, LaTeX and ASlib."""

from metadask.report.export.aslib import write_scenario
from metadask.report.export.latex import latex_tables
from metadask.report.export.tidy import tidy_tables, write_csv, write_parquet

__all__ = ["latex_tables", "tidy_tables", "write_csv", "write_parquet", "write_scenario"]

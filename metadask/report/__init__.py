"""Plots, the HTML page and exports."""

from metadask.report.kinds import summarise
from metadask.report.page import write_report

__all__ = ["summarise", "write_report"]

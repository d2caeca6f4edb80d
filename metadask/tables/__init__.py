"""From files and collections of files to typed tables, and from tables to matrices."""

from metadask.tables.formats.safe_csv import spreadsheet_safe
from metadask.tables.preprocessing.coding import Coded, code_columns
from metadask.tables.preprocessing.plan import Plan, fit_plan, prepare_folds
from metadask.tables.preprocessing.preprocessor import Preprocessor
from metadask.tables.reading import read_rows, read_table
from metadask.tables.rows import Rows
from metadask.tables.sources.collections import bundled_tables, load_tables
from metadask.tables.sources.openml import OpenML
from metadask.tables.table import Table
from metadask.tables.target import check_target

__all__ = [
    "Coded",
    "OpenML",
    "Plan",
    "Preprocessor",
    "Rows",
    "Table",
    "bundled_tables",
    "check_target",
    "code_columns",
    "fit_plan",
    "load_tables",
    "prepare_folds",
    "read_rows",
    "read_table",
    "spreadsheet_safe",
]

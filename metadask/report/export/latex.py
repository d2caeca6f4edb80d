"""A summary's tables for a paper. They need the booktabs package."""

import re

import pandas as pd

from metadask.common.wording import printable
from metadask.report.summary import Summary
from metadask.report.text import table_cells

_ROWS_ON_A_PAGE = 42
_MINUS = re.compile(r"(?<![^ (])-(?=\d)")
_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be options of the line break above.
        "[": "{[}",
        "*": "{*}",
    }
)


def latex_tables(summary: Summary) -> str:
    return "\n".join(
        _table(caption + ", continued" * bool(start), table.iloc[start : start + _ROWS_ON_A_PAGE])
        for caption, table in summary.tables.items()
        for start in range(0, len(table), _ROWS_ON_A_PAGE)
    )


def _table(caption: str, table: pd.DataFrame) -> str:
    header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in table_cells(table))
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{_escaped(printable(caption))}}}",
        rf"\begin{{tabular}}{{{'l' * table.index.nlevels}{'r' * table.shape[1]}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return _MINUS.sub("$-$", text.translate(_ESCAPES))

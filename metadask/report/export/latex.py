"""A summary's tables for a paper. They need the booktabs package.

Long or wide tables continue in another float. Names outside Latin scripts need XeLaTeX or LuaLaTeX.
"""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from metadask.common.wording import printable
from metadask.report.summary import Summary
from metadask.report.text import table_cells

_ROWS_ON_A_PAGE = 42
_LETTERS_ON_A_LINE = 120
_MINUS = re.compile(r"(?<![^ (])-(?=\d)")
_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "†": r"\dag{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be options of the line break above.
        "[": "{[}",
        "*": "{*}",
    }
)


def latex_tables(summary: Summary) -> str:
    return "\n".join(latex_table(caption, table) for caption, table in summary.tables.items())


def latex_table(
    caption: str,
    table: pd.DataFrame,
    *,
    bold: np.ndarray | None = None,
    footer: bool = False,
    width: int = _LETTERS_ON_A_LINE,
) -> str:
    """In floats of about `width` letters. `bold` marks cells; a rule sets off a `footer` row."""
    texts, levels = table_cells(table), table.index.nlevels
    cells = [[_escaped(text) for text in row] for row in texts]
    for row, column in np.argwhere([] if bold is None else bold):
        cells[1 + row][levels + column] = rf"\textbf{{{cells[1 + row][levels + column]}}}"
    if footer:
        cells[-1][0] = rf"\midrule {cells[-1][0]}"
    floats: list[str] = []
    for columns in _column_runs(texts, levels, width):
        header, *rows = (" & ".join(row[:levels] + row[columns]) + r" \\" for row in cells)
        alignment = "l" * levels + "r" * (columns.stop - columns.start)
        for start in range(0, len(rows), _ROWS_ON_A_PAGE):
            title = f"{re.split('[.;] ', caption)[0]}, continued" if floats else caption
            floats.append(_float(title, alignment, header, rows[start : start + _ROWS_ON_A_PAGE]))
    return "\n".join(floats)


def _column_runs(texts: list[list[str]], levels: int, width: int) -> list[slice]:
    """Each fits across a page, beside the index."""
    widths = [3 + max(map(len, column)) for column in zip(*texts, strict=True)]
    starts, room = [levels], width - sum(widths[:levels])
    for column in range(levels + 1, len(widths)):
        if sum(widths[starts[-1] : column + 1]) > max(room, width // 2):
            starts.append(column)
    return [slice(*ends) for ends in pairwise([*starts, len(widths)])]


def _float(caption: str, alignment: str, header: str, rows: list[str]) -> str:
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{_escaped(printable(caption))}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return _MINUS.sub("$-$", text.translate(_ESCAPES))

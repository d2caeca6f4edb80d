"""How an object shows itself in a notebook."""

from collections.abc import Iterable
from html import escape

import pandas as pd


def html_card(title: str, table: pd.DataFrame, notes: Iterable[str] = ()) -> str:
    """A heading, a table and some sentences. Users' names stay text, and are not read as TeX."""
    with pd.option_context("display.max_colwidth", None):
        rows = table.to_html(border=0)
    paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><h4>{escape(title)}</h4>'
        f'<div style="overflow-x: auto">{rows}</div>{paragraphs}</div>'
    )

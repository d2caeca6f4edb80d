"""What all pages share: templates that keep users' names as text, and plots as images."""

import base64
import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes

from metadask.common.errors import MetadaskError
from metadask.common.files import drafts
from metadask.common.wording import printable
from metadask.report.plots.canvas import offscreen
from metadask.report.text import table_cells

# The browser draws the letters, in any script. The salt makes the file the same every time.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "metadask", "text.usetex": False}
_TEMPLATES = Environment(
    loader=PackageLoader("metadask.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"cells": table_cells, "printable": printable}


def render(template: str, **values: Any) -> str:
    """HTML from a template. Every value is escaped."""
    return _TEMPLATES.get_template(template).render(values)


def svg(draw: Callable[[], Axes], *, trimmed: bool = True) -> str:
    """A plot in base 64. Trimming its margins costs a second drawing."""
    content = io.BytesIO()
    with offscreen(), matplotlib.rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw().get_figure(root=True)
        assert figure is not None
        box = "tight" if trimmed else None
        figure.savefig(content, format="svg", metadata={"Date": None}, bbox_inches=box)
    return base64.b64encode(content.getvalue()).decode()


def page_path(out: str | os.PathLike[str]) -> Path:
    path = Path(out).expanduser()
    if path.is_dir():
        raise MetadaskError(f"{path} is a folder. Name the page itself, as in report.html.")
    return path


def write_page(path: Path, page: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafts() as draft:
        draft(path).write_text(page, encoding="utf-8")
    return path

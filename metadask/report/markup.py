"""HTML from the templates. Every value is escaped, so users' names stay text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from metadask.report.text import printable, table_cells

_TEMPLATES = Environment(
    loader=PackageLoader("metadask.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"cells": table_cells, "printable": printable}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)

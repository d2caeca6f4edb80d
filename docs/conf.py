"""Settings of the site, which `make docs` builds. It fetches nothing, and neither do its pages."""

import inspect
import os
import sys
from pathlib import Path

import metadask as md

project = html_title = "metadask"
release = md.__version__
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_click",
]
templates_path = ["_theme"]
exclude_patterns = ["_theme", "**/.ipynb_checkpoints"]

html_theme = "furo"
html_static_path = ["_theme/static"]
html_css_files = ["metadask.css"]
html_show_copyright = html_copy_source = False
highlight_language = "text"
smartquotes = False  # It would turn the two hyphens of a flag into a dash.

myst_heading_anchors = 3
myst_enable_extensions = ["substitution"]
myst_update_mathjax = False

nb_execution_mode = os.environ.get("NOTEBOOKS", "force")  # "off" gives a quick look at the pages.
nb_execution_in_temp = nb_execution_raise_on_error = nb_execution_show_tb = True
nb_execution_timeout = 900
nb_output_stderr = "remove"  # Progress bars
# Notebooks must get this environment's Python.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

default_role = "py:obj"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_google_docstring = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
# Methods that only metadask itself calls
autodoc_default_options = {"exclude-members": "definition, ended, size_of, splits"}

_DIRECTIONS = {1: "rises", -1: "falls", 0: ""}
myst_substitutions = {
    "measures": "| Measure | Group | Meaning | Least | Most | As a problem gets simpler, it |\n"
    + "|---" * 6
    + "".join(
        f"|\n| `{name}` | `{each.group}` | {each.description} | "
        f"{each.bounds[0]:g} | {each.bounds[1]:g} | "
        f"{_DIRECTIONS[each.direction.value]} "
        for name, each in md.measures.MEASURES.items()
    )
    + "|"
}


def _skip_foreign_members(_app, _what, _name, member, skip, _options):
    """Of a class's members, show the methods that metadask defines, and not scikit-learn's."""
    is_ours = (getattr(member, "__module__", None) or "").startswith("metadask")
    return skip or not (is_ours and (inspect.isroutine(member) or inspect.isclass(member)))


def setup(app):
    app.connect("autodoc-skip-member", _skip_foreign_members)

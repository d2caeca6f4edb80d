"""The examples in the manual and in docstrings run, and the manual's links lead somewhere."""

import doctest
import inspect
import re
import shlex
from contextlib import chdir, contextmanager
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

import dask
import matplotlib
import pytest
from click.testing import CliRunner
from matplotlib import pyplot as plt

import metadask as md
from metadask.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SUBPACKAGES = ["classifiers", "measures", "plots", "selectors", "universes"]
# Other examples read what these four store.
STUDIES = ["Study", "BaggingStudy", "TransformStudy", "PointStudy"]
PUBLIC = [
    *(name for name in md.__all__ if name not in SUBPACKAGES),
    "points.audit_labels",
    *(f"{each}.{name}" for each in SUBPACKAGES[2:] for name in getattr(md, each).__all__),
    *(f"classifiers.{name}" for name in ["get", "names", "thesis", "TreeModel"]),
    *sorted(
        {f"classifiers.{type(each()).__name__}" for each in md.classifiers.CLASSIFIERS.values()}
    ),
    *(f"measures.{name}" for name in ["Measure", "Undefined", "groups", "intervals", "measure"]),
    *(f"measures.{name}" for name in ["diversity", "names", "stability"]),
    *(f"tables.{name}" for name in ["OpenML", "Preprocessor", "load_tables"]),
]

FENCE = re.compile(
    r"^(?P<skip> *<!-- not run -->\s*\n)?(?P<indent> *)```(?P<language>\S*)\n(?P<code>.*?)^ *```",
    re.DOTALL | re.MULTILINE,
)
LINK = re.compile(r"\]\(([^)\s]+)|(?:src|href)=\"([^\"]+)\"")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def examples(text, languages=("python",)):
    """Each padded with blank lines, so that a traceback names the line in the page."""
    return [
        (
            block["language"],
            "\n" * text.count("\n", 0, block.start("code"))
            + re.sub(f"(?m)^{block['indent']}", "", block["code"]),
        )
        for block in FENCE.finditer(text)
        if block["language"] in languages and not block["skip"]
    ]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@contextmanager
def as_a_user(client, folder):
    """Studies go to the tests' cluster. Reading their results is quicker in this process."""
    matplotlib.use("agg")
    settings = {"scheduler": "synchronous", "scheduler-address": client.scheduler.address}
    with chdir(folder), client.as_current(), dask.config.set(settings):
        yield
    plt.close("all")


def run_docstring(name, **given):
    """Gives the names that the example defined."""
    package, _, attribute = f"metadask.{name}".rpartition(".")
    doc = inspect.cleandoc(getattr(import_module(package), attribute).__doc__)
    test = doctest.DocTestParser().get_doctest(doc, {"md": md, **given}, name, None, 0)
    assert test.examples, f"The docstring of {name} has no example."
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, clear_globs=False).failed
    return test.globs


@pytest.fixture(scope="module")
def stored(client, tmp_path_factory):
    """A folder with the stores of the studies' own examples, and the results of the first."""
    folder = tmp_path_factory.mktemp("examples")
    with as_a_user(client, folder):
        first, *_ = [run_docstring(name) for name in STUDIES]
    return folder, first["results"]


@pytest.mark.parametrize("name", [name for name in PUBLIC if name not in STUDIES])
def test_a_docstring_has_an_example_that_runs(name, client, stored):
    folder, results = stored
    with as_a_user(client, folder):
        run_docstring(name, results=results)


def test_the_reference_lists_every_top_level_name():
    listed = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8").split()
    assert not {*md.__all__} - {*SUBPACKAGES} - {*listed}


def run_commands(session):
    for command in re.findall(r"(?m)^\$ metadask (.*)", session):
        done = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
        print(f"$ metadask {command}\n{done.output}")
        assert done.exit_code == 0


@every_page
def test_examples_run(page, client, tmp_path):
    """A tutorial is followed whole, with its study file and its commands."""
    languages = ["python", "toml", "console"] if page.parent.name == "tutorials" else ["python"]
    namespace = {"__name__": "__main__"}
    with as_a_user(client, tmp_path):
        for language, code in examples(page.read_text(encoding="utf-8"), languages):
            if language == "toml":
                Path("study.toml").write_text(code, encoding="utf-8")
            elif language == "console":
                run_commands(code)
            else:
                exec(compile(code, str(page), "exec"), namespace)


@every_page
def test_relative_links_lead_somewhere(page):
    for match in LINK.finditer(re.sub(r"`[^`\n]*`", "", prose(page))):
        link = unquote(match[1] or match[2])
        if not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_only_python_blocks_without_the_mark_are_run():
    text = "```toml\na\n```\n<!-- not run -->\n```python\nb\n```\n- x\n  ```python\n  c\n  ```\n"
    assert examples(text) == [("python", "\n" * 9 + "c\n")]

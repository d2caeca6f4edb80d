"""The examples in the README and in docs/ run, and their links lead somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote

import dask
import matplotlib
import pytest
from matplotlib import pyplot as plt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

FENCE = re.compile(
    r"^(?P<skip> *<!-- not run -->\s*\n)?(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^ *```",
    re.DOTALL | re.MULTILINE,
)
LINK = re.compile(r"\]\(([^)\s]+)|(?:src|href)=\"([^\"]+)\"")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(text):
    """Each padded with blank lines, so that a traceback names the line in the page."""
    return [
        "\n" * text.count("\n", 0, block.start("code"))
        + re.sub(f"(?m)^{block['indent']}", "", block["code"])
        for block in FENCE.finditer(text)
        if block["language"] == "python" and not block["skip"]
    ]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_examples_run(page, client, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    with client.as_current(), dask.config.set(scheduler=client):
        for code in examples(page.read_text(encoding="utf-8")):
            exec(compile(code, str(page), "exec"), namespace)
    plt.close("all")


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
    assert examples(text) == ["\n" * 9 + "c\n"]

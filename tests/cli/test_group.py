import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

import metadask as md
from metadask.cli import main
from metadask.cli.output import escaping_output
from tests.cli.commands import as_json, printed, refusal


def test_no_help_page_imports_the_numeric_stack():
    code = """
import sys
from metadask.cli import main
for words in [[], *([name] for name in main.commands)]:
    main([*words, "--help"], standalone_mode=False)
assert not {"numpy", "pandas", "dask", "sklearn"} & sys.modules.keys()
"""
    pages = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE).stdout
    assert pages.count(b"Usage:") == len(main.commands) + 1


def test_the_version():
    assert md.__version__ in printed("--version")


def test_every_listed_name_is_described_and_can_be_used():
    listed = as_json("list")
    assert all(about for entries in listed.values() for about in entries.values())
    assert list(listed["universes"]) == md.universes.names()
    assert list(listed["measures"]) == md.measures.names()
    assert all(hasattr(md.classifiers.get(name), "fit") for name in listed["classifiers"])
    lines = printed("list", "studies").splitlines()
    assert [line.split()[0] for line in lines] == ["Studies", *listed["studies"]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evalute", "Did you mean 'evaluate'"),
        ("list clasifiers", "Did you mean 'classifiers'"),
        ("reproduce gausian-banana", "Did you mean 'gaussian-banana'"),
        ("run absent.toml --store s", "does not exist"),
        ("describe absent.csv", "no such file"),
        ("status absent", "no store at"),
        ("verify absent", "no store at"),
        ("evaluate absent", "no store at"),
    ],
)
def test_a_mistake_gives_one_message_and_leaves_nothing(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(*words.split())
    assert not list(tmp_path.iterdir())


def test_no_name_reaches_the_terminal_as_an_escape_sequence(tmp_path):
    rows = "".join(f"{i * 7 % 31},{'ab'[i % 2]}\x1b]0;title\x07\n" for i in range(30))
    (table := tmp_path / "\x1b[2J.csv").write_text(f"\x9b31mx\u202e,y\n{rows}")
    for words in (["--measures", "simple"], ["--target", "nope"], ["-\x1b"]):
        shown = CliRunner().invoke(main, ["describe", str(table), *words], color=True).output
        assert shown.replace("\n", "").isprintable()
        assert "\\x1b" in shown


def test_whatever_a_command_prints_is_escaped(capsys):
    with escaping_output():
        click.echo("a\x1b[31m\rb\udcff\u00a0\r\n", color=True, nl=False)
        print("\x07", file=sys.stderr)
    assert capsys.readouterr() == ("a\\x1b[31m\\rb\\udcff\u00a0\r\n", "\\x07\n")

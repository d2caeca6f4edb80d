import json

from click.testing import CliRunner

from metadask.cli import main


def command(*words):
    """The outcome of a command that must not end in a traceback."""
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def printed(*words):
    outcome = command(*words)
    assert outcome.exit_code == 0, outcome.output
    return outcome.stdout


def as_json(*words):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(printed(*words, "--json"), parse_constant=refuse)


def refusal(*words):
    outcome = command(*words)
    assert (outcome.exit_code != 0, outcome.stdout) == (True, "")
    return outcome.stderr

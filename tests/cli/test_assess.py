import io
import json

import numpy as np
import pandas as pd
import pytest

import metadask as md
from tests.cli.commands import command


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    table = pd.DataFrame(rng.normal(size=(100, 2)) + 3.5 * y[:, None], columns=["a", "b"])
    table["kind"] = rng.choice(["p", "q"], 100)
    table["class"] = np.array(["=cmd()", "fine"])[y]
    table.loc[[2, 5], "class"] = None
    table.loc[40, "class"] = "fine"
    table[:80].to_csv(tmp_path / "train.csv", index=False)
    table[80:].iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    return tmp_path / "train.csv", tmp_path / "new.csv"


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
def test_new_rows_get_the_assessors_answers(files):
    result = command("assess", *files, "--target", "class", "--classifier", "lda", "--json")
    assessor = md.PointAssessor("lda", random_state=0).fit(*md.read_table(files[0], "class"))
    wanted, found = assessor.assess(pd.read_csv(files[1])), pd.DataFrame(json.loads(result.stdout))
    assert found["row"].tolist() == list(range(1, 21))
    assert found["prediction"].tolist() == wanted["prediction"].tolist()
    assert found["correct_proba"].tolist() == pytest.approx(wanted["correct_proba"], abs=1e-4)


def test_the_written_file_holds_no_formula(files, tmp_path, client):
    cluster = "--scheduler", client.scheduler.address
    assert (
        command("assess", *files, "--out", tmp_path / "out.csv", "--top", 0, *cluster).stdout == ""
    )
    written = pd.read_csv(tmp_path / "out.csv")
    assert set(written["prediction"]) == {"'=cmd()", "fine"}
    assert written["correct_proba"].is_monotonic_increasing


def test_one_file_is_audited_under_its_own_row_numbers(files):
    found = pd.read_csv(io.StringIO(command("assess", files[0], "--top", 3).stdout))
    assert len(found) == 3
    assert found.loc[0, ["row", "label", "alternative"]].tolist() == [41, "fine", "'=cmd()"]


def test_mistakes_get_one_message(files, tmp_path):
    (tmp_path / "short.csv").write_text("a,z\n1,2\n")
    mistakes = {
        "lacks columns": [files[0], tmp_path / "short.csv"],
        "would be overwritten": [*files, "--out", files[1]],
        "only when there is a NEW": [files[0], "--classifier", "lda"],
        "absent.csv": [tmp_path / "absent.csv"],
        "ward": [*files, "--group", "ward"],
    }
    for words, arguments in mistakes.items():
        result = command("assess", *arguments)
        assert result.exit_code == 1
        assert words in result.stderr

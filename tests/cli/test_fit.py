import base64
import io
import re
import warnings
from html import unescape

import click
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, brier_score_loss, log_loss, roc_auc_score

import metadask as md
from metadask.cli.fit import _costs, fit
from metadask.crossval.guessing import guessing_loss
from metadask.pretrained.meta_ensemble.diagnostics import Diagnostics
from metadask.report.model.verdict import Verdict
from tests.cli.commands import as_json, command, printed, refusal

MARKER, ILL, MISLABELLED = "<script>$a_$", "=ill", 41
TARGET = "--target", "outcome"
SECTIONS = """
    verdict estimates roc calibration confusion importance forecast doubtful formula methods
"""


def words(text):
    return " ".join(text.split())


def rows_of(text):
    return pd.read_csv(io.StringIO(text), dtype={"patient_id": str})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """100 visits of 50 patients. One row has no label, and one has the wrong label."""
    folder, rng = tmp_path_factory.mktemp("fit"), np.random.default_rng(0)
    patients = np.arange(100) % 50
    is_ill = patients % 5 < 2
    cells = rng.normal(size=(50, 3))[patients] + rng.normal(0, 0.1, (100, 3))
    cells += is_ill[:, None] * [2.5, 2.5, 0]
    cells[MISLABELLED - 1, :2] = 3.5
    table = pd.DataFrame(cells.round(5), columns=[MARKER, "lab", "noise"])
    table["patient_id"] = [f"{patient:03d}" for patient in patients]
    table["outcome"] = np.where(is_ill, ILL, "well")
    table.loc[[3, MISLABELLED - 1], "outcome"] = [None, "well"]
    table.to_csv(folder / "visits.csv", index=False)
    new = table[:4].assign(row=list("@bcd"))
    new.loc[2, "lab"] = 1000
    new.to_csv(folder / "new.csv", index=False)
    noise = pd.DataFrame(rng.normal(size=(60, 3))).add_prefix("x")
    noise.assign(outcome=rng.integers(2, size=60)).to_csv(folder / "noise.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def verdict(folder):
    files = "--save", folder / "model.npz", "--report", folder / "page.html"
    return printed("fit", folder / "visits.csv", *TARGET, "--group", "patient_id", *files)


@pytest.fixture(scope="module")
def model(folder, verdict):
    return md.load_model(folder / "model.npz")


@pytest.fixture(scope="module")
def page(folder, verdict):
    return (folder / "page.html").read_text(encoding="utf-8")


def test_the_verdict_gives_the_models_figures_in_a_few_lines(verdict, model):
    assert verdict.startswith("99 rows in 50 groups by 'patient_id', 3 columns, 2 classes")
    assert "There is a signal" in verdict
    assert f"expect about {model.estimates_.loc['error', 'estimate']:.0%} of" in words(verdict)
    assert "Always answering 'well' gets 39% wrong" in words(verdict)
    assert "On rows of a new 'patient_id'" in verdict
    assert re.search(r"relies on '[^']+' and '[^']+'\.", words(verdict))
    assert "noise" not in verdict
    assert len(verdict.splitlines()) <= 12


@pytest.mark.parametrize("name", [["fit"], ["select", "--candidates", "lda,1nn"]])
def test_nothing_is_promised_of_noise_or_of_repeated_patients(folder, name):
    of_noise = words(printed(*name, folder / "noise.csv", *TARGET))
    assert re.search("No signal was found|none is recommended", of_noise)
    ungrouped = words(printed(*name, folder / "visits.csv", *TARGET))
    assert "Add --group patient_id." in ungrouped
    assert not re.search("Use |expect about|will be|groups=", of_noise + ungrouped)


@pytest.fixture(scope="module")
def leaky(folder):
    table = pd.read_csv(folder / "noise.csv")
    table.assign(**{"given therapy": table["outcome"]}).to_csv(folder / "leaky.csv", index=False)
    return folder / "leaky.csv"


@pytest.mark.parametrize("name", [["fit"], ["select", "--candidates", "lda,1nn"]])
def test_a_leak_is_named_once_with_an_option_that_can_be_copied(leaky, name):
    outcome = command(*name, leaky, *TARGET)
    assert words(outcome.output).count("gives the class away") == 1
    assert "--drop 'given therapy'" in outcome.stdout


@pytest.mark.parametrize("name", ["predict", "assess"])
def test_a_saved_model_repeats_what_flattered_it(folder, leaky, verdict, name):
    printed("fit", leaky, *TARGET, "--save", folder / "leaky.npz")
    assert "'given therapy' looks like" in command(name, folder / "leaky.npz", leaky).stderr
    assert "too sure" not in command(name, folder / "model.npz", folder / "new.csv").stderr


def test_the_page_gives_the_formulas_cost_without_a_sign(page, model):
    pattern = r"made (\S+) (\w+) mistakes in every 100 rows \((\S+) (\w+) to (\S+) (\w+)\)"
    said = re.search(pattern, words(page)).groups()
    signs = [{"more": 1, "fewer": -1}[word] for word in said[1::2]]
    assert set(signs) == {1, -1}
    found = np.array(said[::2], float) * signs
    np.testing.assert_allclose(found, 100 * model.formula().extra_error, atol=0.051)


def test_every_option_has_a_flag_and_json_holds_the_estimators_results(folder):
    flags = {each.name for each in fit.params}
    assert set(md.MetaEnsemble().get_params()) - flags == {"random_state"}
    options = "--positive", "well", "--costs", f"{ILL}=3", "--seed", 4, "--drop", "noise"
    found = as_json("fit", folder / "visits.csv", *TARGET, *options)
    with warnings.catch_warnings(action="ignore"):
        X, y = md.read_table(folder / "visits.csv", "outcome", ["noise"])
        expected = md.MetaEnsemble(positive="well", costs={ILL: 3}, random_state=4).fit(X, y)
    assert found["estimates"] == expected.estimates_.to_dict("index")
    assert (found["positive"], found["threshold"]) == ("well", pytest.approx(0.75))
    assert [each["columns"] for each in found["cautions"]] == [["patient_id"]]
    assert (found["signal"], found["reliable"]) == (True, False)


def test_costs_are_read_with_any_name_of_a_class():
    assert _costs(None, None, ("a=2, b, c=0.5", "x=y=3")) == {"a": 2, "b, c": 0.5, "x=y": 3}
    for wrong in ("5", "ill", "ill=high", "a=1,b"):
        with pytest.raises(click.BadParameter, match="CLASS=COST"):
            _costs(None, None, (wrong,))


def test_the_page_is_whole_and_offline_and_names_stay_text(page, model):
    assert re.findall(r'<(?:section|figure) id="(\w+)"', page) == SECTIONS.split()
    assert not re.search(r'<script|href=|src="(?!data:)', page)
    assert str(model.formula()) in unescape(page)
    assert "kept rows of the same 'patient_id' together" in unescape(page)
    pictures = [base64.b64decode(each).decode() for each in re.findall(r'base64,([^"]+)', page)]
    assert sum("&lt;script&gt;$a_$" in each for each in pictures) == 1


def test_the_page_holds_no_cell_and_counts_rows_as_the_file_does(folder, page):
    cells = pd.read_csv(folder / "visits.csv").iloc[:, :3].abs().to_numpy().ravel()
    assert not set(cells) & set(map(float, re.findall(r"\d+\.\d{4,}", page)))
    doubtful = page[page.index('id="doubtful"') :]
    assert re.search(r'scope="row"[^>]*>(\d+)<', doubtful)[1] == str(MISLABELLED)


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
def test_a_page_from_python_of_many_classes_names_no_subject(tmp_path):
    y, patients = np.arange(78) % 13, np.arange(78) % 26
    X = pd.DataFrame({"a": y + np.random.default_rng(0).random(78) * 3})
    X["who"] = [f"P{patient}" for patient in patients]
    fitted = md.MetaEnsemble(random_state=0).fit(X, y)
    page = md.write_report(fitted, tmp_path / "page.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("groups=", "most often taken for", "could name them"))
    assert not re.search(r"\bP\d\b|--group", re.sub(r'base64,[^"]+', "", page))


def test_the_verdict_explains_the_mistakes_that_a_matrix_of_costs_asks_for():
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 2)) + 1.2 * y[:, None]
    fitted = md.MetaEnsemble(costs=np.array([[0, 500], [1, 0]]), random_state=0).fit(X, y)
    assert "accepts more mistakes" in words(Verdict(Diagnostics(fitted)).text())


def test_two_groups_are_named_as_the_reason_for_doubt():
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 2)) + 5 * y[:, None]
    fitted = md.MetaEnsemble(random_state=0).fit(X, y, groups=np.arange(40) // 20)
    said = words(Verdict(Diagnostics(fitted)).text())
    assert "With only 2 groups" in said
    assert "weak" not in said


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
def test_a_class_of_one_row_does_not_hide_a_plain_signal():
    y = np.r_[np.arange(80) % 2, 2]
    X = np.random.default_rng(0).normal(size=(81, 2)) + 2.5 * y[:, None] % 5
    fitted = md.MetaEnsemble(random_state=0).fit(X, y)
    assert fitted.estimates_.loc["roc_auc", "low"] <= 0.5
    said = words(Verdict(Diagnostics(fitted)).text())
    assert "There is a signal" in said
    assert "has only 1 row" in said


def test_the_curves_and_guessing_agree_with_scikit_learn(model):
    found = Diagnostics(model)
    is_ill, chances = found.y == 0, model.out_of_fold_proba_[:, 0]
    assert auc(*found.roc_curves()[ILL]) == pytest.approx(roc_auc_score(is_ill, chances))
    bins = found.calibration()
    expected = calibration_curve(is_ill, chances, n_bins=3, strategy="quantile")
    np.testing.assert_allclose([bins["share"], bins["chance"]], expected)
    said_ill = model.out_of_fold_prediction_ == ILL
    assert found.operating_point() == (said_ill[~is_ill].mean(), said_ill[is_ill].mean())
    for metric, loss in [("brier", brier_score_loss), ("log_loss", log_loss)]:
        assert guessing_loss(is_ill, metric) == pytest.approx(loss(is_ill, [is_ill.mean()] * 99))


def test_predict_gives_the_old_columns_and_then_all_that_the_model_knows(folder, model):
    files = folder / "model.npz", folder / "new.csv"
    outcome = command("predict", *files, "--id", "Patient_ID", "--coverage", 0.9)
    found, new = rows_of(outcome.stdout), pd.read_csv(files[1])
    assert found.columns[:4].tolist() == ["row", "prediction", "prediction_proba", "patient_id"]
    assert found["patient_id"].tolist() == ["000", "001", "002", "003"]
    assert found["prediction"][0] == found["possible_classes"][0] == "'=ill"
    assert found["possible_classes"][2] == "'=ill|well"
    probabilities = found[["proba_=ill", "proba_well"]]
    np.testing.assert_allclose(probabilities, model.predict_proba(new), atol=1e-4)
    assessed = rows_of(printed("assess", *files, "--id", "row"))
    assert assessed["id_row"].tolist() == ["'@", "b", "c", "d"]
    for each in (found, assessed):
        np.testing.assert_allclose(each.correct_proba, model.assess(new).correct_proba, atol=1e-4)
        assert each["unusual"].tolist() == [False, False, True, False]
    assert "Row 3 is unlike any" in outcome.stderr


def test_a_pick_without_probabilities_gets_them_and_doubts_a_wild_value(folder):
    pick, table = folder / "pick.npz", (folder / "visits.csv", *TARGET, "--group", "patient_id")
    printed("select", *table, "--candidates", "linear_svm", "--save", pick)
    found = rows_of(printed("predict", pick, folder / "new.csv"))
    np.testing.assert_allclose(found.filter(like="proba_").sum(axis=1), 1, atol=1e-3)
    assert found["prediction_proba"].equals(found.filter(like="proba_").max(axis=1))
    assert found["unusual"].tolist() == [False, False, True, False]
    assert found["correct_proba"][2] < 0.8 < found["correct_proba"][0]
    assert "fit --save" in refusal("predict", pick, folder / "new.csv", "--coverage", 0.9)


def test_assess_takes_a_blend_by_name_and_warns_of_repeated_patients(folder):
    files = folder / "visits.csv", folder / "new.csv"
    outcome = command("assess", *files, *TARGET, "--classifier", "linear_blend")
    assert rows_of(outcome.stdout)["unusual"].tolist() == [False, False, True, False]
    assert "Add --group patient_id." in outcome.stderr


def test_select_compares_an_auc_with_guessing(folder):
    options = "--metric", "roc_auc", "--candidates", "lda", "--group", "patient_id"
    said = words(printed("select", folder / "visits.csv", *TARGET, *options))
    assert re.search(r"Use lda\. Its 1 - AUC on new rows .* Guessing gives 0\.500", said)


def test_mistakes_get_one_message(folder, verdict):
    table, saved, new = (folder / name for name in ("visits.csv", "model.npz", "new.csv"))
    mistakes = {
        "would be overwritten": ["fit", table, "--report", table],
        "the same file": ["fit", table, "--report", saved, "--save", saved],
        "such as 0.9": ["fit", table, "--sensitivity", 90],
        "Unknown column": ["predict", saved, new, "--id", "name"],
        "Name a file of NEW rows": ["assess", saved],
        "--classifier does not apply": ["assess", saved, new, "--classifier", "lda"],
        "--model does not apply": ["assess", saved, new, "--model", saved],
    }
    for message, arguments in mistakes.items():
        assert message in refusal(*arguments)

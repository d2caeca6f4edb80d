import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import metadask as md
from metadask.report.plots.canvas import offscreen
from metadask.stats import ranking
from tests.analysis.made_up import results_of


def results_from(table):
    """Of a DataFrame of tables by classifiers, as a score that is greater-is-better."""
    values = np.array(table)[None, ..., None]
    dims = ("n_train", "dataset", "classifier", "scorer")
    origins = dict.fromkeys(["source", "family"], ("dataset", list(table.index)))
    errors = (dims[:-1], values[..., 0])
    coords = {"n_train": [50], "classifier": list(table), "scorer": ["auc"], **origins}
    return xr.Dataset(
        {"true_score": (dims, values), "true_error": errors, "cv_error": errors}, coords
    )


@pytest.fixture(scope="module")
def table():
    values = np.random.default_rng(0).normal([0.70, 0.71, 0.76, 0.80], 0.03, (14, 4)).round(2)
    return pd.DataFrame(values, [f"t{number}" for number in range(14)], list("abcd"))


@pytest.fixture(scope="module")
def found(table):
    return md.compare_classifiers(results_from(table), score="auc")


def test_the_statistics_are_scipys(table, found):
    pd.testing.assert_frame_equal(found.table, table, check_names=False)
    np.testing.assert_allclose(found.ranks.sort_index(), stats.rankdata(-table, axis=1).mean(0))
    np.testing.assert_allclose(found.friedman, stats.friedmanchisquare(*table.T.to_numpy()))
    assert found.critical_difference == pytest.approx(1.25, abs=0.005)  # Demšar's, for 4 on 14
    pairs = list(combinations(table, 2))
    assert list(zip(found.pairs["first"], found.pairs["second"], strict=True)) == pairs
    tests = np.array([stats.wilcoxon(table[a], table[b]) for a, b in pairs])
    np.testing.assert_allclose(found.pairs[["statistic", "p_unadjusted"]], tests)
    p = tests[:, 1]
    holm = [min(1, max(q * (p >= q).sum() for q in p[p <= each])) for each in p]
    np.testing.assert_allclose(found.pairs["p"], holm)
    assert found.pairs["wins"].tolist() == [(table[a] > table[b]).sum() for a, b in pairs]
    np.testing.assert_allclose(
        found.pairs["difference"], [(table[a] - table[b]).mean() for a, b in pairs]
    )


@pytest.mark.parametrize("gaps", [[0, 2], [1, -2, 3, 4, 5], [1, 1, -1, 0, 2, 3, 3], [-1, -2, 1, 0]])
def test_wilcoxon_on_few_families_is_scipys_too(gaps):
    np.testing.assert_allclose(ranking.wilcoxon(np.array(gaps, float)), stats.wilcoxon(gaps))


def test_the_bayesian_test_is_baycomps():
    first = [0.812, 0.774, 0.903, 0.655, 0.721, 0.889, 0.793, 0.951]
    second = [0.795, 0.781, 0.872, 0.651, 0.739, 0.862, 0.780, 0.948]
    results = results_from(pd.DataFrame({"a": first, "b": second}))
    chances = md.compare_classifiers(results, score="auc").bayesian.iloc[0, 2:].astype(float)
    # From baycomp 1.0.3: two_on_multiple(first, second, rope=0.01, nsamples=100_000)
    np.testing.assert_allclose(chances, [0.472, 0.526, 0.001], atol=0.01)


def test_a_family_counts_once_and_a_table_is_the_mean_of_its_draws():
    truth = [[0.0, 0.2]] * 5 + [[0.1, 0.2], [0.2, 0.1], [0.3, 0.1], [0.4, 0.1]]
    results = results_of(truth, truth, families=list("fffffffgh"))
    found = md.compare_classifiers(results.assign_coords(source=("dataset", list("sssssstuv"))))
    np.testing.assert_allclose(found.table["a"], [0.1 / 6, 0.2, 0.3, 0.4])
    np.testing.assert_allclose(found.families["a"], [(0.1 / 6 + 0.2) / 2, 0.3, 0.4])
    assert found.ranks.to_dict() == pytest.approx({"b": 4 / 3, "a": 5 / 3})
    assert found.pairs[["wins", "ties", "losses"]].to_numpy().tolist() == [[1, 0, 2]]
    assert found.friedman["statistic"] == pytest.approx(1 / 3)


def test_equal_classifiers_are_not_told_apart():
    found = md.compare_classifiers(results_of(np.zeros((3, 2)), [[0.1 + 0.2, 0.3]] * 3), rope=0)
    assert (found.friedman["p"], found.pairs["p"].item()) == (1, 1)
    assert found.bayesian["first_better"].item() == found.bayesian["second_better"].item()
    assert found.cliques() == [("a", "b")]


def test_what_is_left_out_or_stood_in_for_is_said():
    truth = [[0.1, 0.2], [0.1, np.nan], [0.1, np.nan], [0.1, 0.2]]
    results = results_of(truth, truth, status=[[1, 1], [1, 3], [1, 1], [1, 1]])
    with pytest.warns(md.MetadaskWarning, match="1 datasets lack .* most often for b"):
        found = md.compare_classifiers(results)
    assert found.table["b"].tolist() == [0.2, 0.5, 0.2]
    assert "b †" in repr(found)
    with pytest.raises(md.MetadaskError, match="two or more families"):
        md.compare_classifiers(results_of(truth[:1], truth[:1]))


def test_bars_join_the_longest_runs():
    ranks = {"a": 1.0, "b": 2.6, "c": 3.0, "d": 3.5, "e": 4.2}
    runs = ranking.cliques(list(ranks), lambda low, high: ranks[high] - ranks[low] >= 1)
    assert runs == [("b", "d"), ("d", "e")]
    assert ranking.cliques("abc", lambda *pair: pair == ("a", "b")) == [("b", "c")]


def test_the_plot_agrees_with_the_pairs(found):
    with offscreen():
        ax = md.plots.critical_difference(found)
    bars = [sorted(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 4]
    for first, second, p in found.pairs[["first", "second", "p"]].to_numpy():
        low, high = sorted(found.ranks[[first, second]])
        assert any(start <= low and high <= end for start, end in bars) == (p >= 0.05)


def test_latex_marks_each_rows_best(table, found, tmp_path):
    text = found.to_latex(tmp_path / "tables.tex")
    assert (tmp_path / "tables.tex").read_text("utf-8") == text
    best = table.eq(table.max(axis=1), axis=0)
    assert text.count(r"\textbf") == best.to_numpy().sum()
    assert rf"\textbf{{{table.loc['t0'].max():.3f}}} \\" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_names(tmp_path):
    names = [r"svm C=0.1 & $x^2$", "[a]_#%", r"*\input{b}", "é~<|> †", "-1"]
    names += [f"a name of some length, {number}" for number in range(2)]
    values = np.random.default_rng(0).random((45, len(names)))
    table = pd.DataFrame(values, [*names, *map(str, range(45 - len(names)))], names)
    md.compare_classifiers(results_from(table), score="auc").to_latex(tmp_path / "tables.tex")
    page = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{tables}\end{document}"
    )
    (tmp_path / "page.tex").write_text(page)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert rb"Overfull \hbox" not in done.stdout


def test_latex_numbers_long_names(table, found):
    long = table.rename(columns={"b": "svm C=10 gamma=0.01"})
    text = md.compare_classifiers(results_from(long), score="auc").to_latex()
    assert "(1) a & (2) svm C=10 gamma=0.01 & " in text
    assert "\n(1) & (2) & " in text
    assert "\na & b & " in found.to_latex()

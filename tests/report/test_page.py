import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib import pyplot as plt
from sklearn.datasets import make_classification

import metadask as md
from metadask.cli import main
from metadask.report.plots.canvas import offscreen
from tests.analysis.made_up import results_of
from tests.report.names import FORMULA, MARKUP, MATHS, TABLES

QUICK = ["cv", "lda"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def having(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]

    def pictures(self):
        sources = [
            source.removeprefix("data:image/svg+xml;base64,") for source in self.having("src")
        ]
        return [ElementTree.fromstring(base64.b64decode(each, validate=True)) for each in sources]


def page_of(store, folder, **options):
    return Page(md.write_report(store, folder / "new" / "page.html", **options).read_text("utf-8"))


def pair_study(classifiers=("nearest_mean", "1nn"), universe="gaussian-banana", **options):
    return md.Study(
        universe, classifiers, **{"n_datasets": 20, "n_test": 100, "repeats": 1, **options}
    )


def test_the_command_writes_one_offline_page_with_the_finding_first(sweep, tmp_path):
    out = tmp_path / "page.html"
    done = CliRunner().invoke(main, ["report", str(sweep), "--out", out, "--selectors", "cv,lda"])
    assert done.exit_code == 0, done.output
    page = Page(out.read_text("utf-8"))
    assert page.having("id") == ["finding", "tables", "plots", "failures", "rerun"]
    assert len(page.pictures()) == 7
    assert not page.having("href")
    assert not plt.get_fignums()
    results = md.open_results(sweep).sel(n_train=60, classifier="stump")
    assert f"{float(results.true_error.mean()):.3f} (" in page.text
    assert f"numpy{np.__version__}" in page.text.replace("\n", "")
    assert "Every cell is done" in page.text


def test_names_stay_text_and_failures_are_explained(awkward, tmp_path):
    page = page_of(awkward, tmp_path, selectors={MARKUP: "lda"})
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert all(name in page.text for name in [MATHS, MARKUP, FORMULA, *TABLES])
    assert any(MARKUP in "".join(picture.itertext()) for picture in page.pictures())
    assert "18 of 120 cells failed" in page.text
    regret = float(md.evaluate(awkward, ["cv"]).regret.sel(n_train=20).item())
    assert any(f"cv (mean {regret:.4f})" in "".join(each.itertext()) for each in page.pictures())
    assert "Constant target value" in page.text
    assert "2 datasets of <b>small</b> left out at n_train 40" in page.text


def test_each_rank_plot_is_captioned_with_the_test_that_it_draws(sweep):
    for summary, test, label in [
        (md.summarise(sweep, selectors=["cv"]), "Nemenyi's test", "critical difference"),
        (md.compare_classifiers(sweep).summary(), "Wilcoxon's test with Holm's correction", "Holm"),
    ]:
        (caption,) = (each for each in summary.pictures if each.startswith("Mean ranks"))
        assert f"that {test} does not tell apart" in caption
        with offscreen():
            assert label in summary.pictures[caption]().get_xlabel()


@pytest.mark.parametrize(("kind", "n_pictures"), [("bagging", 1), ("transform", 2), ("points", 4)])
def test_every_kind_has_a_finding_and_plots(kind, n_pictures, request, tmp_path):
    page = page_of(md.open_results(request.getfixturevalue(kind)), tmp_path)
    assert f"A {kind.removesuffix('s')} study" in page.text
    assert "no finding" not in page.text
    assert len(page.pictures()) == n_pictures


@pytest.mark.parametrize(
    "study",
    [
        pair_study,
        lambda: md.BaggingStudy("banana", ["stump"], n_datasets=2),
        lambda: md.TransformStudy("banana", n_datasets=2),
        lambda: md.PointStudy({"a": make_classification(random_state=0)}),
    ],
)
def test_a_store_with_nothing_done_still_has_a_page(study, stored, tmp_path):
    text = page_of(stored(study(), compute=False), tmp_path).text
    assert "There is no finding yet" in text
    assert "The study is unfinished" in text


@pytest.mark.parametrize(
    ("kind", "what"),
    [
        (md.BaggingStudy, {"classifiers": ["stump"], "n_bootstraps": 3}),
        (md.TransformStudy, {"folds": 2, "measures": ["F1", "N1"]}),
    ],
)
def test_a_range_of_sizes_is_never_given_as_its_high_end(kind, what, stored):
    store = stored(kind("banana", **what, n_datasets=3, n_train=md.Between(20, 30)))
    summary = md.summarise(store)
    words = " ".join([*summary.findings, *summary.tables, *summary.pictures])
    assert set(re.findall(r"n_train = (\d+(?: to \d+)?)", words)) == {"20 to 30"}


def test_a_half_done_store_is_judged_on_what_it_has(stored):
    store = stored(pair_study(n_datasets=10))
    stored(
        pair_study(["nearest_mean", "1nn", "stump"], measures=["N1"]), compute=False, store=store
    )
    summary = md.summarise(store, selectors=QUICK)
    assert summary.tables["Datasets"].loc["50", ["judged", "pending"]].tolist() == ["10", "10"]
    assert "The study is unfinished: 70 of 100 cells are pending." in summary.findings


def test_one_classifier_or_one_family_leaves_out_what_cannot_be_said(stored, tmp_path):
    alone = md.summarise(stored(pair_study(["1nn"])))
    assert len(alone.tables) == 1
    X = np.random.default_rng(0).normal(size=(200, 2))
    universe = md.universes.Subsample({"only": (X, X.sum(axis=1) > 0)})
    text = page_of(stored(pair_study(universe=universe, n_datasets=4)), tmp_path).text
    assert "Selectors that learn: not shown" in text
    assert "two or more families" in text


@pytest.mark.parametrize("misleading", [True, False])
def test_the_finding_follows_the_evidence(misleading):
    first_wins = np.arange(60) % 2 == 0
    truth = np.c_[~first_wins, first_wins] * 0.2
    noise = np.random.default_rng(0).uniform(0, 0.01, truth.shape)
    results = results_of((0.2 - truth if misleading else truth) + noise, truth)
    summary = md.summarise(md.evaluate(results, QUICK))
    assert summary.findings[0].startswith(
        "A trained selector beats" if misleading else "No selector"
    )
    assert ("0.0000 against cross-validation's 0.2000" in summary.findings[1]) == misleading


def test_a_summary_is_safe_in_a_terminal_and_in_a_notebook(sweep):
    summary = md.summarise(md.evaluate(sweep, {"\x1b[2J" + MARKUP: "single_best"}).sel(n_train=20))
    assert "\x1b" not in repr(summary)
    assert MARKUP in repr(summary)
    assert MARKUP in Page(summary._repr_html_()).text


def test_mistakes_are_explained(sweep, bagging, tmp_path):
    for store, out, options, message in [
        (tmp_path / "absent", "a.html", {}, "no store"),
        (sweep, "", {}, "is a folder"),
        (sweep, "a.html", {"selectors": ["lad"]}, "Unknown selector"),
        (bagging, "a.html", {"selectors": QUICK}, "do not apply"),
        (md.evaluate(sweep, ["cv"]), "a.html", {}, "whole results"),
    ]:
        with pytest.raises(md.MetadaskError, match=message):
            md.write_report(store, tmp_path / out, **options)
    assert not list(tmp_path.iterdir())

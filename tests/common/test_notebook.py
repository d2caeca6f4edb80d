"""What a notebook shows."""

from IPython.lib.pretty import pretty
from sklearn.datasets import load_iris

import metadask as md
from metadask.engine import Estimate


def test_a_study_shows_what_was_set_and_keeps_names_as_text():
    page = md.Study("banana", {"<b>mine</b>": "lda"}, n_datasets=1200, seed=0)._repr_html_()
    assert "Study of 1,200 datasets" in page
    assert "&lt;b&gt;mine&lt;/b&gt;" in page
    assert "<th>seed</th>" in page
    assert "keep_predictions" not in page


def test_a_dry_run_shows_its_sentence():
    assert pretty(Estimate(10, 4.0, 2, 100)).startswith("10 cells to compute")


def test_a_selector_shows_its_ranking_once_it_has_one():
    selector = md.MetaSelector(["lda", "stump"], random_state=0)
    assert "<table" not in selector._repr_mimebundle_()["text/html"]
    X, y = load_iris(return_X_y=True)
    page = selector.fit(X[::5], y[::5])._repr_mimebundle_()["text/html"]
    assert "picks lda" in page
    assert "<th>stump</th>" in page


def test_an_assessor_shows_its_accuracy_once_it_has_one():
    assessor = md.PointAssessor("lda", random_state=0)
    assert "<table" not in assessor._repr_mimebundle_()["text/html"]
    X, y = load_iris(return_X_y=True)
    page = assessor.fit(X[::5], y[::5])._repr_mimebundle_()["text/html"]
    assert "<td>lda</td>" in page
    assert f"<td>{assessor.cv_accuracy_:.3f}</td>" in page

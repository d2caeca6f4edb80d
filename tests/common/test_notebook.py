"""What a notebook shows."""

from IPython.lib.pretty import pretty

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

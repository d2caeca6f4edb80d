from itertools import combinations

import numpy as np
import pytest

import metadask as md
from metadask.measures import diversity, member_diversity

# Three members on six rows, on which 0, 1, 1, 2, 3 and 0 of them fail.
CORRECT = np.array([[1, 1, 1], [1, 1, 0], [0, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 1]], bool)


def test_the_ten_measures_worked_by_hand():
    # Both right, only the first, only the second, neither: 3 1 1 1, 2 2 1 1 and 3 1 0 2.
    expected = {
        "Q": (2 / 4 + 0 / 4 + 6 / 6) / 3,
        "correlation": (2 / 8 + 0 + 6 / 72**0.5) / 3,
        "disagreement": (2 + 3 + 1) / 18,
        "double_fault": (1 + 1 + 2) / 18,
        "entropy": 3 / 6,
        "kohavi_wolpert": (2 + 2 + 2) / (6 * 9),
        "kappa": 1 - (6 / 3) / (6 * 2 * (11 / 18) * (7 / 18)),
        "difficulty": (1 + 4 / 9 + 4 / 9 + 1 / 9 + 0 + 1) / 6 - (11 / 18) ** 2,
        "generalised": 1 - (1 / 3 + 1) / (1 / 3 + 1 / 3 + 2 / 3 + 1),
        "coincident": (1 + 1 + 1 / 2 + 0) / 4,
    }
    assert diversity(CORRECT).to_dict() == pytest.approx(expected)


def test_copies_are_least_diverse_and_members_that_never_fail_together_most():
    copies, apart = diversity(CORRECT[:, [0] * 4]), diversity(~np.eye(4, dtype=bool))
    names = ["Q", "kappa", "generalised", "coincident", "entropy"]
    assert copies[names].tolist() == pytest.approx([1, 1, 0, 0, 0])
    assert apart[names].tolist() == pytest.approx([-1, -1 / 3, 1, 1, 1 / 2])
    assert np.sign(apart - copies).to_dict() == member_diversity.DIVERSITY


def test_a_member_without_mistakes_has_no_correlation_with_others():
    found = diversity(np.c_[CORRECT[:, :2], np.ones(6)])
    assert found[["Q", "correlation"]].tolist() == pytest.approx([1 / 2, 1 / 4])
    perfect = diversity(np.ones((5, 3)))
    assert perfect.index[perfect.isna()].tolist() == ["Q", "correlation", "kappa", "generalised"]


def test_pairs_are_counted_once_across_blocks_of_members(monkeypatch):
    monkeypatch.setattr(member_diversity, "_MEMBERS_AT_ONCE", 3)
    correct = np.random.default_rng(0).random((40, 7)) < 0.7
    pairs = [np.corrcoef(a, b)[0, 1] for a, b in combinations(correct.T, 2)]
    assert diversity(correct)["correlation"] == pytest.approx(np.mean(pairs))


@pytest.mark.parametrize("given", [CORRECT[0], CORRECT[:, :1], CORRECT * 2, [["a", "b"]]])
def test_what_is_no_table_of_hits_is_refused(given):
    with pytest.raises(md.MetadaskError, match="Diversity needs"):
        diversity(given)

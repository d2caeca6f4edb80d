"""What holds for every measure, and the ways of asking for them."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metadask as md
from metadask.measures import MEASURES, Measure, Sample, Undefined, groups, measure, names, resolve

RNG = np.random.default_rng(0)
Y = np.arange(40) % 2
X = RNG.normal(size=(40, 3)) + Y[:, None]

AWKWARD = {
    "two rows": (X[:2], Y[:2]),
    "one class": (X, np.zeros(40, int)),
    "classes of one": (X[:5], np.arange(5)),
    "absent class codes": (X, Y * 5 + 2),
    "constant": (np.full((10, 2), 0.1), Y[:10]),
    "the class itself": (Y[:, None] * 0.1, Y),
    "contradictions": (X[:6].repeat(2, axis=0), Y[:12]),
    "all missing": (np.full((10, 2), np.nan), Y[:10]),
    "infinite": (np.where(X > 2, np.inf, X), Y),
    "huge": (pd.DataFrame(X * 1e300), Y),
    "wide": (RNG.normal(size=(8, 60)), Y[:8]),
    "categories": (pd.DataFrame(RNG.choice(["a", "b", "c", None], (40, 3))), Y),
    "identifiers": (pd.DataFrame({"id": [f"row {i}" for i in range(40)]}), Y),
    "read-only float32": (np.broadcast_to(X.astype(np.float32, order="F"), X.shape), Y),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", AWKWARD)
def test_a_value_is_in_range_or_has_a_reason(case):
    sample = Sample(*AWKWARD[case])
    for each in MEASURES.values():
        try:
            value = each.compute(sample)
        except Undefined as reason:
            value = str(reason)
        if isinstance(value, str):
            assert value, each.name
        else:
            assert np.isfinite(value), each.name
            assert each.bounds[0] <= value <= each.bounds[1], each.name


def test_a_value_depends_on_neither_company_nor_class_names():
    before = X.copy()
    together = measure(X, np.where(Y, "a", "b"), names()[::-1], seed=3)
    assert together.to_dict() == {name: measure(X, Y, name, seed=3).item() for name in names()}
    assert (before == X).all()


def test_every_container_gives_the_same_values():
    expected, whole = md.complexity(np.round(X * 9), Y), np.round(X * 9).astype(np.int32)
    for table, labels in [
        (whole, Y == 1),
        (whole.tolist(), Y.tolist()),
        (pd.DataFrame(whole, index=np.arange(40)[::-1]), pd.Series(Y).map(str)),
        (pd.DataFrame(whole, dtype="Int64"), pd.Categorical(Y, categories=[3, 1, 0])),
        (np.asfortranarray(whole, np.float32), Y[:, None] * 1.0),
    ]:
        assert md.complexity(table, labels).equals(expected)


def test_the_seed_moves_only_the_random_measures():
    moved = md.complexity(X, Y, seed=1).compare(md.complexity(X, Y, seed=2))
    assert set(moved.index) == {"L3", "N4"}


def test_directions_hold_when_classes_move_apart():
    y = np.arange(200) % 2
    noise = np.random.default_rng(1).normal(size=(200, 3))
    directed = [m for m in MEASURES.values() if m.direction and m.group != "bootstrap"]
    hard, easy = (measure(noise + shift * y[:, None], y, directed) for shift in [0.3, 3])
    against = [m.name for m in directed if m.direction * (easy[m.name] - hard[m.name]) < 0]
    assert against == []


def test_counting_rows_touches_no_feature():
    assert MEASURES["n_train"].compute(Sample(None, Y)) == 40


def test_intermediates_are_computed_once():
    calls, sample = [], Sample(X, Y)
    sample.shared(calls.append)
    sample.shared(calls.append)
    assert calls == [sample]


def test_names_groups_and_objects_resolve_once_each():
    found = resolve(["N3", "simple", MEASURES["N3"], "n_train"])
    assert [each.name for each in found] == ["N3", *names("simple")]
    assert len(resolve("all")) == len(names()) == sum(map(len, groups().values()))
    assert not set(groups()) & set(names())


def test_built_in_measures_equal_themselves_on_a_worker():
    assert pickle.loads(pickle.dumps(MEASURES)) == MEASURES


def test_every_measure_is_documented():
    """The reference shows each measure's description, and the formulas in its group's module."""
    page = (Path(__file__).parents[2] / "docs/reference/measures.md").read_text(encoding="utf-8")
    assert "{{ measures }}" in page
    assert all(each.description for each in MEASURES.values())
    for group in ["geometry", "statistical", "information", "errors"]:
        module = getattr(md.measures, group)
        assert f".. automodule:: {module.__name__}\n" in page
        for each in module.MEASURES:
            name = each.name.split("_", 1)[1] if group == "errors" else each.name
            assert f"`{name}`" in module.__doc__


def test_own_functions_get_a_copy_of_the_raw_table():
    table = pd.DataFrame({"a": X[:, 0], "b": ["u", "v"] * 20})

    def width(X, y):
        X.pop("a")
        return X.shape[1]

    own = [width, lambda X, y: {"first": X.b[0] == "u", "ones": y.sum()}, {"cells": width}]
    found = measure(table, Y, ["n_train", *own])
    assert found.to_dict() == {"n_train": 40, "width": 1, "first": 1, "ones": 20, "cells": 1}


def test_undefined_values_give_one_warning_with_the_reasons():
    with pytest.warns(md.MetadaskWarning, match="mean, skewness, because there is no") as caught:
        found = measure(*AWKWARD["categories"], ["mean", "skewness", "N3"])
    assert len(caught) == 1
    assert found.isna().tolist() == [True, True, False]
    assert found.attrs["undefined"]["mean"] == "there is no numeric column"


@pytest.mark.parametrize("faulty", [lambda X, y: 1 / 0, Measure("m", "own", lambda sample: 1 / 0)])
def test_a_bug_is_not_turned_into_nan(faulty):
    with pytest.raises(ZeroDivisionError):
        measure(X, Y, faulty)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y, "f1v"), "Did you mean 'F1v'"),
        ((X, Y, "complexty"), "Did you mean 'complexity'"),
        ((X, Y, 3), "A measure is a name"),
        ((X, Y, {"a": "F1"}), "holds functions"),
        ((X, Y, ["F1", {"F1": lambda X, y: 1}]), "Two measures are named 'F1'"),
        ((X, Y, lambda X, y: "many"), "not a number"),
        ((X, Y[1:]), "40 rows, but there are 39 labels"),
        ((X, X[:, 0]), "real-valued"),
        ((X, np.arange(40)), "not classes"),
        ((X, Y * 0), "only one class"),
        ((X, np.where(Y, np.nan, 1)), "missing"),
        ((X[:, 0], Y), "shape"),
        ((X[:0], Y[:0]), "0 sample"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(md.MetadaskError, match=message):
        measure(*arguments)

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris, load_wine

import metadask as md
from metadask.cli import main
from metadask.common.model_files import load_arrays, save_arrays
from metadask.crossval import full_pipeline
from metadask.pretrained.selector.candidates import PANEL, default_candidates
from metadask.pretrained.selector.network import (
    ERROR_UNIT,
    EVIDENCE_VERSION,
    RELATIVE_ERROR,
    SHIPPED,
    SelectorNetwork,
)
from metadask.pretrained.training import families
from metadask.pretrained.training.cache import training_data
from metadask.pretrained.training.selector import fitting
from metadask.pretrained.training.selector.evaluation import (
    gain_over,
    outcomes,
    shuffled,
    unseen_outputs,
)
from metadask.pretrained.training.selector.tasks import SelectorBlock, SelectorTrainingData
from metadask.pretrained.training.tasks import DERIVED, REAL, VARIED
from metadask.tables import Table


def made_up(n_tasks):
    """True errors that CV sees through noise, and that a second feature gives away."""
    rng = np.random.default_rng(0)
    truth = 0.3 + rng.normal(0, 0.03, (n_tasks, len(PANEL) + 3))
    cv_error = truth + rng.normal(0, 0.03, truth.shape)
    tasks = pd.DataFrame({"family": (np.arange(n_tasks) % 12).astype(str)})
    tasks = tasks.assign(kind=REAL, n_train=50)
    likeness = np.tile(np.eye(truth.shape[1]), (n_tasks, 1, 1))
    arrays = cv_error, np.dstack([cv_error, truth]), rng.random((n_tasks, 2)), likeness, truth
    return SelectorTrainingData(tasks, *(array.astype(np.float32) for array in arrays))


def fit(data):
    return fitting.fit_network(data, n_members=1)


def test_a_signal_is_learned_and_the_shuffled_control_gains_nothing(monkeypatch):
    data = made_up(480)
    monkeypatch.setattr(families, "N_FOLDS", 2)
    gain = gain_over(outcomes(data, unseen_outputs(data, fit)), "cv")
    control = gain_over(outcomes(data, unseen_outputs(shuffled(data), fit)), "cv")
    assert gain["saved low"] > 0.8
    assert abs(control["saved"]) < 0.1


def test_no_family_is_evaluated_with_a_network_that_met_it():
    data, met = made_up(60), []

    class Spy:
        def __init__(self, part):
            met.append(set(part.tasks["family"]))

        def outputs(self, own, context):
            tested = data.tasks["family"][np.isin(data.context[:, 0], context[:, 0])]
            assert len(tested) == len(context)
            assert met[-1] == set(data.tasks["family"]) - set(tested)
            return 1

    assert (unseen_outputs(data, Spy) == 1).all()
    assert len(met) == 4


def test_generated_tasks_are_always_trained_on_and_only_real_ones_are_evaluated():
    tasks = pd.DataFrame({"kind": [REAL, DERIVED, DERIVED, VARIED], "family": ["a", "a", "b", ""]})
    [(fold, trained, tested)] = families.held_out_splits(tasks, {"a": 0, "b": 1, "": 0})
    assert (fold, tasks.index[trained].tolist(), tasks.index[tested].tolist()) == (0, [2, 3], [0])


def test_gradients_equal_finite_differences(monkeypatch):
    monkeypatch.setattr(fitting, "_SIDE_WEIGHT", 0)
    monkeypatch.setattr(fitting, "_LARGEST_MISS", np.inf)
    rng, data = np.random.default_rng(0), made_up(5)
    own, context, truth = data.own.astype("f8"), data.context, data.true_error
    blank = fitting._new_member(2, 2, rng)
    summary, head = ([rng.normal(0, 0.2, a.shape) for a in part] for part in blank[:2])
    member = blank._replace(summary=summary, head=head, direct=rng.normal(size=2))

    def loss():
        guess = member.forward(own, context)[0][..., RELATIVE_ERROR]
        misses = guess - truth / ERROR_UNIT
        misses -= misses[:, : len(PANEL)].mean(axis=1, keepdims=True)
        picks = np.exp(-guess / fitting._PICK_SOFTNESS)
        picks /= picks.sum(axis=1, keepdims=True)
        return np.mean(misses**2 / 2 + fitting._PICK_WEIGHT * picks * truth / ERROR_UNIT)

    known = data.cv_error, truth, np.ones((5, 1))
    slopes = fitting.member_gradients(member, own, context, *known)
    for array, slope in zip([*summary, *head, member.direct], slopes, strict=True):
        direction, before = rng.normal(size=array.shape), loss()
        array += 1e-7 * direction
        assert (loss() - before) / 1e-7 == pytest.approx(np.sum(slope * direction), 0.01, 1e-5)


def test_a_saved_network_gives_the_same_outputs(tmp_path):
    data = made_up(50)
    network = fitting.fit_network(data, n_members=2)
    network.save(tmp_path / "network.npz")
    loaded = SelectorNetwork.load(tmp_path / "network.npz")
    inputs = data.own, data.context
    np.testing.assert_array_equal(loaded.outputs(*inputs), network.outputs(*inputs))


def test_a_task_holds_the_test_errors_of_plain_refits():
    block = SelectorBlock(REAL, Table("wine", *load_wine(return_X_y=True)), 0)
    drawn = next(block.draws())[0]
    train, test = drawn.train, drawn.test
    errors = [
        1
        - full_pipeline(each, preprocess=True)
        .fit(train.raw, train.labels)
        .score(test.raw, test.labels)
        for each in default_candidates("error").values()
    ]
    np.testing.assert_allclose(next(block.tasks()).true_error[: len(PANEL)], errors, atol=1e-12)


def test_derived_tasks_keep_their_family():
    tables = [Table(name, *load_iris(return_X_y=True), family="irises") for name in "ab"]
    blocks = SelectorBlock.plan(tables, 1)
    assert {block.origin["family"] for block in blocks if block.table} == {"irises"}
    assert len({block.name for block in blocks}) == len(blocks) == 5


def test_a_retrained_model_is_used(monkeypatch, tmp_path):
    few = replace(SelectorBlock.sizes, real_rows=[20], derived_per_family=1, varied_per_block=1)
    monkeypatch.setattr(SelectorBlock, "sizes", few)
    tables = [Table("iris", *load_iris(return_X_y=True))]
    data = training_data(SelectorBlock, tables, 1, tmp_path, client=None)
    monkeypatch.setattr(SelectorBlock, "contents", lambda _: pytest.fail("computed twice"))
    resumed = training_data(SelectorBlock, tables, 1, tmp_path, client=None)
    np.testing.assert_array_equal(resumed.own, data.own)
    fit(data).save(tmp_path / "model")
    X, y = load_wine(return_X_y=True)
    own, shipped = (
        md.MetaSelector(model=model, repeats=1, random_state=0).fit(X[::4], y[::4]).ranking_
        for model in (tmp_path / "model", None)
    )
    assert (own.cv_error - shipped.cv_error).abs().max() == 0
    assert (own.expected_regret - shipped.expected_regret).abs().max() > 0.001


@pytest.mark.parametrize(
    ("about", "message"),
    [
        (None, "must be a file from `metadask train selector`"),
        ({"evidence": 0}, "Retrain"),
        ({"evidence": EVIDENCE_VERSION, "members": 1}, "not a complete selector"),
    ],
)
def test_an_unusable_model_is_refused(tmp_path, about, message):
    if about:
        save_arrays(tmp_path / "model", "selector", about, {})
    with pytest.raises(md.MetadaskError, match=message):
        md.MetaSelector(model=tmp_path / "model").fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize(
    "harm",
    [
        lambda about, arrays: ({**about, "members": 0}, arrays),
        lambda about, arrays: (about, {k: v for k, v in arrays.items() if "/judge/" not in k}),
        lambda about, arrays: (about, {**arrays, "0/direct": arrays["0/direct"] * np.nan}),
    ],
)
def test_a_model_that_lacks_a_part_is_refused(tmp_path, harm):
    save_arrays(tmp_path / "model", "selector", *harm(*load_arrays(SHIPPED, "selector")))
    with pytest.raises(md.MetadaskError, match="not a complete selector"):
        SelectorNetwork.load(tmp_path / "model")


def test_tasks_are_not_reused_once_their_table_has_another_family():
    tables = [Table("iris", *load_iris(return_X_y=True), family) for family in ("a", "a", "b")]
    first, same, other = (SelectorBlock(REAL, table, 0).name for table in tables)
    assert first == same != other


@pytest.mark.parametrize("model", ["selector", "assessor"])
def test_training_does_not_start_without_a_folder_for_its_result(tmp_path, model):
    paths = [f"--out={tmp_path / 'absent/m.npz'}", f"--work={tmp_path / 'work'}"]
    result = CliRunner().invoke(main, ["train", model, "--tables=bundled", *paths])
    assert result.exit_code == 1
    assert "There is no folder" in result.stderr
    assert not list(tmp_path.iterdir())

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
from metadask.pretrained.training.selector import fitting
from metadask.pretrained.training.selector import tasks as lessons
from metadask.pretrained.training.selector.evaluation import (
    gain_over,
    outcomes,
    shuffled,
    unseen_outputs,
)
from metadask.pretrained.training.selector.meta_dataset import (
    SelectorTrainingData,
    gather_training_data,
)
from metadask.pretrained.training.tasks import REAL
from metadask.tables import Table


def made_up(n_tasks=480):
    """True errors that CV sees through noise, and that a second feature gives away."""
    rng = np.random.default_rng(0)
    truth = 0.3 + rng.normal(0, 0.03, (n_tasks, len(PANEL) + 3))
    cv_error = truth + rng.normal(0, 0.03, truth.shape)
    tasks = pd.DataFrame({"family": (np.arange(n_tasks) % 12).astype(str)})
    tasks = tasks.assign(kind=REAL, n_train=50)
    likeness = np.tile(np.eye(truth.shape[1]), (n_tasks, 1, 1))
    arrays = cv_error, np.dstack([cv_error, truth]), rng.random((n_tasks, 2)), likeness, truth
    return SelectorTrainingData(tasks, *(array.astype(np.float32) for array in arrays))


def fit(syllabus):
    return fitting.fit_network(syllabus, n_members=1)


def test_a_signal_is_learned_and_the_shuffled_control_gains_nothing():
    syllabus = made_up()
    gain = gain_over(outcomes(syllabus, unseen_outputs(syllabus, fit, 2)), "cv")
    control = gain_over(outcomes(syllabus, unseen_outputs(shuffled(syllabus), fit, 2)), "cv")
    assert gain["saved low"] > 0.8
    assert abs(control["saved"]) < 0.1


def test_no_family_is_judged_by_a_network_that_met_it():
    syllabus, met = made_up(60), []

    class Spy:
        def __init__(self, part):
            met.append(set(part.tasks["family"]))

        def outputs(self, own, context):
            judged = syllabus.tasks["family"][np.isin(syllabus.context[:, 0], context[:, 0])]
            assert met[-1].isdisjoint(judged)
            return 1

    assert (unseen_outputs(syllabus, Spy, 3) == 1).all()
    assert len(met) == 3


def test_gradients_equal_finite_differences(monkeypatch):
    monkeypatch.setattr(fitting, "_SIDE_WEIGHT", 0)
    monkeypatch.setattr(fitting, "_LARGEST_MISS", np.inf)
    rng, syllabus = np.random.default_rng(0), made_up(5)
    own, context, truth = syllabus.own.astype("f8"), syllabus.context, syllabus.true_error
    blank = fitting._new_member(2, 2, rng)
    summary, judge = ([rng.normal(0, 0.2, a.shape) for a in part] for part in blank[:2])
    member = blank._replace(summary=summary, head=judge, direct=rng.normal(size=2))

    def loss():
        guess = member.forward(own, context)[0][..., RELATIVE_ERROR]
        misses = guess - truth / ERROR_UNIT
        misses -= misses[:, : len(PANEL)].mean(axis=1, keepdims=True)
        picks = np.exp(-guess / fitting._PICK_SOFTNESS)
        picks /= picks.sum(axis=1, keepdims=True)
        return np.mean(misses**2 / 2 + fitting._PICK_WEIGHT * picks * truth / ERROR_UNIT)

    known = fitting.Targets(syllabus.cv_error, truth, np.ones((5, 1)))
    slopes = fitting.member_gradients(member, own, context, known)
    for array, slope in zip([*summary, *judge, member.direct], slopes, strict=True):
        direction, before = rng.normal(size=array.shape), loss()
        array += 1e-7 * direction
        assert (loss() - before) / 1e-7 == pytest.approx(np.sum(slope * direction), 0.01, 1e-5)


def test_a_saved_network_gives_the_same_outputs(tmp_path):
    syllabus = made_up(50)
    network = fitting.fit_network(syllabus, n_members=2)
    network.save(tmp_path / "network.npz")
    loaded = SelectorNetwork.load(tmp_path / "network.npz")
    inputs = syllabus.own, syllabus.context
    np.testing.assert_array_equal(loaded.outputs(*inputs), network.outputs(*inputs))


def test_a_lesson_holds_the_test_errors_of_plain_refits():
    block = lessons.Block(REAL, Table("wine", *load_wine(return_X_y=True)), 0)
    drawn = next(block.draws())[0]
    train, test = drawn.train, drawn.test
    errors = [
        1
        - full_pipeline(each, preprocess=True)
        .fit(train.raw, train.labels)
        .score(test.raw, test.labels)
        for each in default_candidates("error").values()
    ]
    np.testing.assert_allclose(next(block.lessons()).true_error[: len(PANEL)], errors, atol=1e-12)


def test_derived_tasks_keep_their_family():
    tables = [Table(name, *load_iris(return_X_y=True), family="irises") for name in "ab"]
    blocks = lessons.blocks_of_round(tables, 0)
    assert {block.family for block in blocks if block.table} == {"irises"}
    assert len({block.name for block in blocks}) == len(blocks) == 5


def test_a_retrained_model_is_used(monkeypatch, tmp_path):
    monkeypatch.setattr(lessons, "_VARIED_PER_BLOCK", 3)
    monkeypatch.setattr(lessons, "_REAL_SIZES", [20])
    tables = [Table("iris", *load_iris(return_X_y=True))]
    syllabus = gather_training_data(tables, 1, tmp_path, client=None)
    monkeypatch.setattr(lessons.Block, "contents", lambda _: pytest.fail("computed twice"))
    resumed = gather_training_data(tables, 1, tmp_path, client=None)
    np.testing.assert_array_equal(resumed.own, syllabus.own)
    fit(syllabus).save(tmp_path / "model")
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


def test_lessons_are_not_reused_once_their_table_has_another_family():
    tables = [Table("iris", *load_iris(return_X_y=True), family) for family in ("a", "a", "b")]
    first, same, other = (lessons.Block(REAL, table, 0).name for table in tables)
    assert first == same != other


@pytest.mark.parametrize("model", ["selector", "assessor"])
def test_training_does_not_start_without_a_folder_for_its_result(tmp_path, model):
    paths = [f"--out={tmp_path / 'absent/m.npz'}", f"--work={tmp_path / 'work'}"]
    result = CliRunner().invoke(main, ["train", model, "--tables=bundled", *paths])
    assert result.exit_code == 1
    assert "There is no folder" in result.stderr
    assert not list(tmp_path.iterdir())

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris, load_wine, make_moons
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

import metadask as md
from metadask.cli import main
from metadask.common.model_files import load_arrays, save_arrays
from metadask.crossval import full_pipeline
from metadask.experiments import EXPERIMENTS, Setting
from metadask.pretrained.meta_model import EVIDENCE_VERSION, SHIPPED, MetaModel
from metadask.pretrained.pooling.evidence import N_MEMBERS
from metadask.pretrained.pooling.network import PoolingNetwork
from metadask.pretrained.selector.candidates import PANEL, default_candidates
from metadask.pretrained.selector.losses import loss_of, unbounded
from metadask.pretrained.selector.network import ERROR_UNIT, RELATIVE_ERROR
from metadask.pretrained.training import families, recipe, selector_fitting, tasks
from metadask.pretrained.training.cache import training_tasks
from metadask.pretrained.training.evaluation import selections
from metadask.pretrained.training.pooling_fitting import PoolingExample, loss_slope
from metadask.pretrained.training.selector_examples import SelectorExamples
from metadask.pretrained.training.summaries import regret_saved
from metadask.pretrained.training.tasks import DERIVED, REAL, TaskBlock, planned_blocks
from metadask.tables import Table
from tests.cli.commands import as_json
from tests.compatibility.cases import ASSESSOR, SELECTOR


@pytest.fixture(scope="module")
def wine_task():
    drawn, seed = next(TaskBlock(REAL, Table("wine", *load_wine(return_X_y=True)), 0).draws())
    return drawn, tasks.task_of(drawn, seed)


def made_up(n_tasks, seed=0):
    """True errors that CV sees through noise, and that a second feature gives away."""
    rng = np.random.default_rng(seed)
    truth = 0.3 + rng.normal(0, 0.03, (n_tasks, len(PANEL) + 3))
    cv_error = truth + rng.normal(0, 0.03, truth.shape)
    about = pd.DataFrame({"family": (np.arange(n_tasks) % 12).astype(str)})
    about = about.assign(kind=REAL, source="", n_train=50, metric="error")
    likeness = np.tile(np.eye(truth.shape[1]), (n_tasks, 1, 1))
    arrays = cv_error, np.dstack([cv_error, truth]), rng.random((n_tasks, 2)), likeness, truth
    return SelectorExamples(about, *(array.astype(np.float32) for array in arrays))


def test_a_signal_is_learned_and_the_shuffled_control_gains_nothing():
    def saved(trained, tested):
        found = pd.DataFrame(
            selections(selector_fitting.fit_selector(trained, n_members=1), tested)
        )
        return regret_saved(found[found["candidates"] == "default"], "selector")

    def shuffled(data):
        return data._replace(own=np.dstack([data.cv_error, made_up(240, 2).true_error]))

    first, second = made_up(240), made_up(240, 1)
    assert saved(first, second)["saved low"] > 0.8
    assert abs(saved(shuffled(first), shuffled(second))["saved"]) < 0.1


def test_only_real_tasks_are_evaluated_and_never_by_a_model_of_their_family():
    assert [families.fold_of(name) == families.fold_of("a") for name in "ab"] == [True, False]
    about = pd.DataFrame({"kind": [REAL, DERIVED, DERIVED], "family": ["a", "a", "b"]})
    [(_, trained, tested)] = families.held_out_splits(about)
    assert (trained.tolist(), tested.tolist()) == ([False, False, True], [True, False, False])


def test_the_selectors_gradients_equal_finite_differences(monkeypatch):
    monkeypatch.setattr(selector_fitting, "_SIDE_WEIGHT", 0)
    monkeypatch.setattr(selector_fitting, "_LARGEST_MISS", np.inf)
    rng, data = np.random.default_rng(0), made_up(5)
    own, context, truth = data.own.astype("f8"), data.context, data.true_error
    blank = selector_fitting._new_member(2, 2, rng)
    summary, head = ([rng.normal(0, 0.2, a.shape) for a in part] for part in blank[:2])
    member = blank._replace(summary=summary, head=head, direct=rng.normal(size=2))

    def loss():
        misses = member.forward(own, context)[0][..., RELATIVE_ERROR] - truth / ERROR_UNIT
        return np.mean((misses - misses[:, : len(PANEL)].mean(axis=1, keepdims=True)) ** 2 / 2)

    known = data.cv_error, truth, np.ones((5, 1))
    slopes = selector_fitting.member_gradients(member, own, context, *known)
    for array, slope in zip([*summary, *head, member.direct], slopes, strict=True):
        direction, before = rng.normal(size=array.shape), loss()
        array += 1e-7 * direction
        assert (loss() - before) / 1e-7 == pytest.approx(np.sum(slope * direction), 0.01, 1e-5)


def test_the_pooling_gradient_is_that_of_the_log_loss_of_the_pool(wine_task, monkeypatch):
    task, rng = wine_task[1], np.random.default_rng(0)
    example, network = PoolingExample.of(task), MetaModel.load(None).pooling
    monkeypatch.setattr("metadask.pretrained.pooling.network._EVEN_LEAD", np.inf)
    outputs, direction = rng.normal(0, 0.3, (2, len(task.scores), 3))

    def loss(outputs):
        monkeypatch.setattr(PoolingNetwork, "outputs", lambda *_: outputs)
        pool = network.pool(task.scores, task.are_probabilities, task.y, task.traits)
        return log_loss(task.test_y, pool.probabilities(task.test_scores))

    change = (loss(outputs + 1e-4 * direction) - loss(outputs - 1e-4 * direction)) / 2e-4
    assert change == pytest.approx(np.vdot(loss_slope(outputs[None], [example]), direction), 1e-3)


def test_a_task_holds_the_test_errors_of_plain_refits(wine_task):
    drawn, task = wine_task
    train, test = drawn.train, drawn.test
    about = pd.DataFrame({"task": pd.Series([task], dtype=object)})
    examples = SelectorExamples.of(about, [task.scores[0].astype(float)])
    for place, metric in enumerate(["error", "balanced_error"]):
        fitted = [
            full_pipeline(each, preprocess=True).fit(train.raw, train.labels)
            for each in default_candidates(metric).values()
        ]
        right = [
            balanced_accuracy_score(test.labels, each.predict(test.raw))
            if place
            else each.score(test.raw, test.labels)
            for each in fitted
        ]
        np.testing.assert_allclose(1 - examples.true_error[place, : len(PANEL)], right, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_losses_equal_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    y, counts = rng.integers(n_classes, size=60), rng.integers(1, 4, (3, 60, n_classes))
    chances = counts / counts.sum(axis=2, keepdims=True)
    given = chances.argmax(axis=2), chances, np.eye(n_classes)[y]
    areas = [roc_auc_score(y, p if n_classes > 2 else p[:, 1], multi_class="ovr") for p in chances]
    np.testing.assert_allclose(1 - loss_of("roc_auc", *given), areas)
    losses = unbounded("log_loss", loss_of("log_loss", *given))
    np.testing.assert_allclose(losses, [log_loss(y, each) for each in chances])


def test_the_tables_of_a_family_take_turns_to_give_derived_tasks():
    tables = [Table(name, *load_iris(return_X_y=True), family="irises") for name in "ab"]
    blocks = planned_blocks(tables, 6)
    assert [block.table.name for block in blocks if block.kind == DERIVED] == ["a", "b"]
    assert len({block.name for block in blocks}) == len(blocks) == 14
    assert replace(blocks[0], table=replace(tables[0], y=tables[0].y[::-1])).name != blocks[0].name


def test_training_resumes_saves_a_usable_model_and_evaluates_it_on_unseen_families(
    tmp_path, client, monkeypatch, share_members
):
    (tmp_path / "tables").mkdir()
    for seed, name in enumerate("ab"):
        X, y = make_moons(160, noise=0.3, random_state=seed)
        rows = np.c_[X, y]
        np.savetxt(tmp_path / f"tables/{name}.csv", rows, "%g", ",", header="a,b,y", comments="")
    trained_on, fit = [], recipe.fit_selector

    def spy(examples, **options):
        trained_on.append("".join(sorted({*examples.tasks["family"]})))
        return fit(examples, **options)

    monkeypatch.setattr(recipe, "fit_selector", spy)
    monkeypatch.setattr(recipe, "_COMMITTEE", 1)
    monkeypatch.setattr(recipe, "_COMMITTEE_IN_FOLDS", 1)
    paths = {"--tables": "tables", "--out": "m.npz", "--work": "selector-lessons"}
    words = [f"{flag}={tmp_path / name}" for flag, name in paths.items()]
    more = ["--rounds=1", f"--scheduler={client.scheduler.address}"]
    found = as_json("train", "assessor", *words, *more)
    n_derived = len(list((tmp_path / "selector-lessons").glob("derived-*")))
    assert (found["tables"], found["families"], found["lessons"]) == (2, 2, 2 + n_derived)
    assert 0.5 < found["unseen_families"]["all folds"][2]["50 rows"] <= 1
    assert sorted(trained_on) == ["a", "ab", "b"]

    monkeypatch.setattr(TaskBlock, "tasks", lambda _: pytest.fail("computed twice"))
    setting = Setting(tmp_path, n_datasets=1, tables=tmp_path / "tables")
    with pytest.warns(md.MetadaskWarning, match="last column"):
        errors = EXPERIMENTS["selector"](setting).tables["MetaEnsemble by rows"]["error"]
    assert 0.05 < errors[50] < 0.25

    share_members()
    for make in (md.MetaEnsemble, md.MetaSelector, md.PointAssessor):
        own, shipped = (
            make(model=model, random_state=0).fit(X[:50], y[:50])
            for model in (tmp_path / "m.npz", None)
        )
        ask = "correct_proba" if make is md.PointAssessor else "predict_proba"
        assert 0 < np.abs(getattr(own, ask)(X) - getattr(shipped, ask)(X)).mean() < 0.2


def test_tables_that_are_too_small_to_train_on_are_refused(tmp_path):
    with pytest.raises(md.MetadaskError, match="No table has enough rows"):
        training_tasks([Table("few", *make_moons(20))], 1, tmp_path, client=None)


def test_the_members_come_first_in_a_task(wine_task):
    task = wine_task[1]
    assert task.scores.shape == (N_MEMBERS + 3, 50, 3)
    assert ((task.test_scores[:N_MEMBERS].argmax(axis=2) == task.test_y).mean(axis=1) > 0.8).all()


@pytest.mark.parametrize(
    ("make", "kind", "about", "message"),
    [
        (md.MetaSelector, None, None, "must be a file from `metadask train selector`"),
        (md.MetaSelector, "selector", {"evidence": 0}, "Retrain"),
        (md.MetaSelector, "selector", {"evidence": 1, "members": 1}, "not a complete selector"),
        (md.PointAssessor, "point assessor", {"evidence": 0}, "Retrain"),
        (md.MetaEnsemble, "selector", {"evidence": 1}, "holds a selector, not a meta-model"),
        (md.MetaEnsemble, "meta-model", {"evidence": EVIDENCE_VERSION}, "not a complete"),
    ],
)
def test_an_unusable_model_is_refused(tmp_path, make, kind, about, message):
    if about:
        save_arrays(tmp_path / "model", kind, about, {})
    with pytest.raises(md.MetadaskError, match=message):
        make(model=tmp_path / "model").fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize(
    ("make", "path", "kind", "part"),
    [
        (md.MetaSelector, SELECTOR, "selector", "/judge/"),
        (md.PointAssessor, ASSESSOR, "point assessor", "layer"),
        (md.MetaSelector, SHIPPED, "meta-model", "/judge/"),
        (md.MetaEnsemble, SHIPPED, "meta-model", "pooling/0/"),
    ],
)
def test_a_model_that_lacks_a_part_is_refused(tmp_path, make, path, kind, part):
    about, arrays = load_arrays(path, kind)
    harmed = [
        (about, {name: each for name, each in arrays.items() if part not in name}),
        (about, {name: each * np.nan if part in name else each for name, each in arrays.items()}),
        *([(about | {"members": 0}, arrays)] if "members" in about else []),
    ]
    for contents in harmed:
        save_arrays(tmp_path / "model", kind, *contents)
        with pytest.raises(md.MetadaskError, match=f"not a complete {kind}"):
            make(model=tmp_path / "model").fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("model", ["ensemble", "selector", "assessor"])
def test_training_does_not_start_without_a_folder_for_its_result(tmp_path, model):
    paths = [f"--out={tmp_path / 'absent/m.npz'}", f"--work={tmp_path / 'work'}"]
    result = CliRunner().invoke(main, ["train", model, "--tables=bundled", *paths])
    assert result.exit_code == 1
    assert "There is no folder" in result.stderr
    assert not list(tmp_path.iterdir())

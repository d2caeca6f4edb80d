import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from sklearn.calibration import calibration_curve

import metadask as md
from tests.analysis.made_up import results_of
from tests.report.names import FORMULA, MARKUP, MATHS

SELECTION_PLOTS = {
    "meta_space": lambda store, **ax: md.plots.meta_space(store, **ax),
    "regret": lambda store, **ax: md.plots.regret(md.evaluate(store, {MATHS: "cv"}), **ax),
    "selection_error": lambda store, **ax: md.plots.selection_error(
        md.evaluate(store, {MATHS: "cv"}).sel(n_train=20), **ax
    ),
    "learning_curves": lambda store, **ax: md.plots.learning_curves(store, cv=True, **ax),
    "regret_distribution": lambda store, **ax: md.plots.regret_distribution(
        store, {MATHS: "cv"}, **ax
    ),
    "critical_difference": lambda store, **ax: md.plots.critical_difference(store, **ax),
    "competence": lambda store, **ax: md.plots.competence(md.competence(store), **ax),
}


def drawn_text(ax):
    """What a reader sees, from the finished picture."""
    picture = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    texts = ElementTree.fromstring(picture.getvalue()).findall(".//{*}text")
    return "\n".join(text.text or "" for text in texts)


def by_label(ax):
    """The first curves with marks, named by the legend."""
    lines = [line for line in ax.lines if line.get_marker() != "None"]
    return dict(zip((text.get_text() for text in ax.get_legend().texts), lines, strict=False))


@pytest.mark.parametrize("name", SELECTION_PLOTS)
def test_plots_use_the_given_axes_and_keep_names_as_text(name, awkward):
    ax = plt.subplots()[1]
    assert SELECTION_PLOTS[name](awkward, ax=ax) is ax
    assert len(plt.get_fignums()) == 1
    assert MATHS in drawn_text(ax)


def test_meta_space_marks_the_true_winner_and_finds_a_planted_boundary():
    cv = np.random.default_rng(0).uniform(0, 0.5, (400, 2))
    first_wins = cv[:, 1] > 0.3
    results = results_of(cv, np.c_[~first_wins, first_wins])
    ax = md.plots.meta_space(results, ["b", "a"])
    b_best, a_best, boundary = ax.collections
    np.testing.assert_allclose(a_best.get_offsets(), cv[first_wins, ::-1])
    np.testing.assert_allclose(b_best.get_offsets(), cv[~first_wins, ::-1])
    np.testing.assert_allclose(boundary.get_paths()[0].vertices[:, 0], 0.3, atol=0.02)
    assert ax.get_xlabel() == "CV error of b"
    assert ax.get_legend().texts[0].get_text() == "b is truly best"


def test_meta_space_with_one_winner_everywhere_has_no_boundary():
    ax = md.plots.meta_space(results_of(np.zeros((20, 2)), [[0, 1]] * 20))
    assert "learned" not in drawn_text(ax)


def test_curves_and_bands_are_the_scores(sweep):
    scores = md.evaluate(sweep, ["random", "cv"])
    ax = md.plots.regret(scores)
    for (name, line), band in zip(by_label(ax).items(), ax.collections, strict=True):
        one = scores.sel(selector=name)
        np.testing.assert_allclose(line.get_xydata(), np.c_[[20, 60], one.regret])
        assert set(band.get_paths()[0].vertices[:, 1]) == {
            *one.regret_low.values,
            *one.regret_high.values,
        }


def test_learning_curves_keep_to_the_tables_present_at_every_size(awkward):
    results = md.open_results(awkward).compute()
    common = results.isel(dataset=results.source != "<b>small</b>")
    lines = by_label(md.plots.learning_curves(results))
    expected = common.true_error.sel(classifier=MARKUP).mean("dataset")
    np.testing.assert_allclose(lines[MARKUP].get_ydata(), expected)
    failing = lines[f"{FORMULA} † {int((results.status == 3).sum())}\u00d7"]
    np.testing.assert_allclose(failing.get_ydata(), common.majority_true_error.mean("dataset"))


def test_regret_distribution_agrees_with_evaluate(sweep):
    names = ["cv", "lda", "random"]
    scores = md.evaluate(sweep, names).sel(n_train=60)
    lines = by_label(md.plots.regret_distribution(sweep, names, n_train=60))
    for name, (label, line) in zip(names, lines.items(), strict=True):
        one, (x, y) = scores.sel(selector=name), np.nan_to_num(line.get_xydata()).T
        assert label == f"{name} (mean {float(one.regret):.4f})"
        assert y[0] == pytest.approx(float(one.selection_error))
        assert np.trapezoid(y, x) == pytest.approx(float(one.regret), abs=x[1])


def test_a_selector_with_no_regret_has_a_label_and_no_curve(sweep):
    ax = md.plots.regret_distribution(sweep, ["oracle"])
    ax.figure.canvas.draw()
    assert np.isnan(by_label(ax)["oracle (mean 0.0000)"].get_ydata()).all()


def test_a_family_counts_once_in_the_ranks():
    truth = [[0, 1]] * 8 + [[1, 0]] * 3
    text = drawn_text(
        md.plots.critical_difference(results_of(truth, truth, families=[0] * 8 + [1, 2, 3]))
    )
    assert "b (1.25)" in text
    assert "4 families" in text


def test_competence_places_each_winner_at_its_measures(sweep):
    results = md.open_results(sweep).sel(n_train=20).compute()
    ax = md.plots.competence(md.competence(sweep), ["F1", "N1"])
    wins = results.true_error.idxmin("classifier") == "nearest_mean"
    expected = results.meta_feature.sel(feature=["F1", "N1"])[wins]
    np.testing.assert_allclose(ax.collections[0].get_offsets(), expected)


def test_competence_pools_rare_winners():
    winners = np.repeat(np.arange(9), [1, 2, *[5] * 7])
    truth = 1 - np.eye(9)[winners]
    results = results_of(truth[:, :3], truth[:, :3], feature=np.arange(len(truth)))
    results = results.isel(classifier=[0] * 9).assign_coords(classifier=list("abcdefghi"))
    results["true_error"] = results.true_error.copy(data=truth[None])
    ax = md.plots.competence(md.competence(results.assign_coords(source=results.family)))
    assert [len(marks.get_offsets()) for marks in ax.collections] == [5] * 7 + [3]
    assert "others (8%)" in drawn_text(ax)


def test_combiner_change_is_ensemble_minus_base(bagging):
    means = md.open_results(bagging).true_error.mean(["n_train", "dataset"]).to_series()
    ax = md.plots.combiner_change(md.compare_combiners(bagging))
    rows = [label.get_text() for label in ax.get_yticklabels()]
    for change, y in by_label(ax)["nm"].get_xydata():
        assert change == pytest.approx(means[f"nm + {rows[round(y)]}"] - means["nm"])
    assert MATHS in drawn_text(ax)


def test_complexity_change_shows_the_medians_of_the_chosen_layer(transform):
    after = md.open_results(transform).after.sel(transform=f"{MATHS} x2", rows="held_out")
    ax = md.plots.complexity_change(md.compare_complexity(transform), layers=2)
    [held_out] = [line for line in ax.lines if line.get_marker() == "^"]
    np.testing.assert_allclose(held_out.get_xdata(), after.compute().median(["n_train", "dataset"]))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["F1 →", "N1 ←", "T2"]


def test_examples_are_the_datasets_of_a_study():
    data = md.Study("gaussian-banana", ["1nn"], n_train=30, seed=3).dataset(1)
    panels = md.plots.examples("gaussian-banana", n_train=30, seed=3, ax=plt.subplots(1, 2)[1])
    first_class = data.X_train[data.y_train == data.y_train.min()]
    np.testing.assert_allclose(panels[1].collections[0].get_offsets(), first_class)
    assert panels[1].get_title() == data.source


@pytest.mark.parametrize("columns", [["size"], ["size", "kind"]])
def test_examples_of_tables_with_words_gaps_and_one_column(columns):
    X = pd.DataFrame({"size": [np.nan, *range(149)], "kind": list("xyz") * 50})[columns]
    universe = md.universes.Subsample({MATHS: (X, np.arange(150) % 2)})
    [panel] = md.plots.examples(universe, 1, n_train=40)
    assert sum(len(marks.get_offsets()) for marks in panel.collections) == 40
    assert MATHS in drawn_text(panel)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda store: md.plots.meta_space(store, ["1nn"]), "two classifiers"),
        (lambda store: md.plots.meta_space(store, n_train=7), "stored sizes"),
        (lambda store: md.plots.learning_curves(store, ["1mn"]), "Did you mean '1nn'"),
        (lambda store: md.plots.learning_curves(store, ax=plt.figure()), "matplotlib axes"),
        (lambda store: md.plots.critical_difference(store, ["1nn"]), "two or more classifiers"),
        (md.plots.regret, "evaluate"),
        (md.plots.competence, "metadask.competence"),
        (md.plots.combiner_change, "compare_combiners"),
    ],
)
def test_mistakes_are_explained(draw, message, sweep):
    with pytest.raises(md.MetadaskError, match=message):
        draw(sweep)


def test_calibration_agrees_with_scikit_learn_and_risk_with_sorting():
    rng = np.random.default_rng(0)
    chances = rng.random(200)
    right = rng.random(200) < chances**2
    line = by_label(md.plots.calibration({"mine": (right, chances)}))["mine"]
    np.testing.assert_allclose(
        line.get_xydata().T[::-1], calibration_curve(right, chances, n_bins=10)
    )
    ax = md.plots.risk_coverage({MATHS: (right, chances)})
    wrong = ~right[np.argsort(-chances)]
    np.testing.assert_allclose(
        ax.lines[0].get_ydata(), [wrong[:n].mean() for n in range(10, 201, 10)]
    )
    assert MATHS in drawn_text(ax)
    for bad in [(right, chances[1:]), (chances, chances), (right, 2 * chances), right]:
        with pytest.raises(md.MetadaskError, match="two arrays"):
            md.plots.calibration({"mine": bad})


def test_point_scores_are_drawn_for_the_chosen_mode(points):
    scores = md.evaluate_points(points, ["naive_bayes"])
    error = 1 - float(md.open_results(points).accuracy.mean())
    lines = by_label(md.plots.risk_coverage(scores))
    assert [line.get_ydata()[-1] for line in lines.values()] == pytest.approx([error] * 2)
    [(name, line)] = by_label(md.plots.calibration(scores, mode="with_label")).items()
    expected = scores.bin_correct.sel(mode="with_label", meta_classifier=name).squeeze()
    np.testing.assert_allclose(line.get_ydata(), expected.dropna("bin"))
    assert f"{error:.1%} for the baseline" in md.summarise(scores).findings[1]

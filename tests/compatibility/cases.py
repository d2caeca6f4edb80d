"""The tables, studies and calls whose results are pinned, in the public API of release 1.

A case never changes, since its results were written by that release. A new case gets new files.
"""

import dataclasses
import gzip
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from metadask.points import audit_labels
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import metadask as md

PINS = Path(__file__).with_name("release-1")
OUTPUTS = PINS / "outputs.json.gz"

BUILT_IN = """
    nearest_mean 1nn knn fisher lda qda parzen stump linear_svm rbf_svm kernel_ridge logistic
    naive_bayes tree pruned_tree random_forest extra_trees ripper
""".split()  # noqa: SIM905
WITH_THESIS_SETTINGS = ["knn", "fisher", "lda", "qda", "parzen", "linear_svm", "rbf_svm"]
GROUPS_OF_MEASURES = [
    *("simple", "complexity", "statistical", "information", "tree"),
    *("landmarks", "resubstitution", "bootstrap"),
]


def patients(n_rows=72):
    """Categories, gaps, three classes by name, and groups of three rows."""
    rng = np.random.RandomState(0)  # The one generator whose streams NumPy never changes.
    codes = rng.permutation(n_rows) % 3
    X = pd.DataFrame(
        {
            "dose": (codes + rng.normal(size=n_rows)).round(2),
            "age": rng.randint(20, 80, n_rows) + 5 * codes,
            "weight": rng.normal(70, 10, n_rows).round(1),
            "ward": np.array(list("abcd"))[codes + rng.randint(2, size=n_rows)],
        }
    )
    X = X.mask(rng.random_sample(X.shape) < 0.08)
    return X, np.array(["ill", "unsure", "well"])[codes], np.arange(n_rows) // 3


def wines():
    X, y = load_wine(return_X_y=True)
    return X[::3, :6], y[::3], None


def tumours():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    return X.iloc[::9, :5], y[::9].to_numpy(), None


def blobs(seed):
    rng = np.random.RandomState(seed)
    y = (rng.permutation(48) < 16 + 2 * seed).astype(int)
    return (rng.normal(size=(48, 2 + seed)) + y[:, None] * 0.8).round(2), y


def tables():
    return {
        "patients": patients(),
        "tumours": tumours()[:2],
        "wines": wines()[:2],
        **{f"blobs{seed}": blobs(seed) for seed in range(2)},
    }


def mean_spread(X, y):
    return float(np.asarray(X).std(axis=0).mean())


def _with_one_more(given, grown, **added):
    return {**given, **added} if grown else given


def generated(grown=False):
    """Every built-in classifier and measure."""
    classifiers = {name: name for name in BUILT_IN}
    classifiers |= {f"thesis {name}": md.classifiers.thesis(name) for name in WITH_THESIS_SETTINGS}
    return md.Study(
        "varied",
        _with_one_more(classifiers, grown, added=md.classifiers.get("knn", k=3)),
        n_datasets=2 + grown,
        n_train=md.Between(24, 36),
        n_test=200,
        folds=3,
        repeats=1,
        measures=GROUPS_OF_MEASURES,
        metric="balanced_error",
        seed=1,
    )


def sweep(grown=False):
    """Enough datasets for selectors to learn from."""
    return md.Study(
        "gaussian-banana",
        ["nearest_mean", "1nn", "qda", "stump"][: 3 + grown],
        n_datasets=30 + 2 * grown,
        n_train=[16, 30],
        n_test=300,
        folds=4,
        repeats=2,
        measures=["F1", "N3"],
    )


def selection(grown=False):
    pipeline = make_pipeline(StandardScaler(), RidgeClassifier())
    classifiers = {"lda": "lda", "tree": "tree", "svc": SVC(), "pipeline": pipeline}
    return md.Study(
        md.universes.Subsample(tables(), min_test=20),
        _with_one_more(classifiers, grown, added="naive_bayes"),
        draws_per_table=1 + grown,
        n_train=30,
        folds=2,
        repeats=2,
        measures=["n_classes", "F1", "N2", mean_spread],
        scoring=["f1_macro"],
        keep_predictions=True,
        seed=2,
    )


def points(grown=False):
    chosen = {name: table for name, table in tables().items() if name != "blobs1" or grown}
    classifiers = _with_one_more({"tree": "pruned_tree", "svc": SVC()}, grown, added="knn")
    return md.PointStudy(chosen, classifiers, folds=2, max_points=24, seed=3)


def bagging(grown=False):
    return md.BaggingStudy(
        tables(),
        _with_one_more({"stump": "stump", "svc": SVC()}, grown, added="lda"),
        combiners=["vote", "weighted_vote", "product", "median", "logistic"],
        n_bootstraps=3,
        draws_per_table=1 + grown,
        measures=["F1", "N3", mean_spread],
        seed=4,
    )


def transform(grown=False):
    outputs = md.EnsembleOutputs(["tree"], output="confidences", n_bootstraps=3)
    return md.TransformStudy(
        "banana",
        _with_one_more({"trees": outputs, "pca": PCA(1)}, grown, added="forest_labels"),
        layers=2,
        folds=2,
        measures=["F1", "N3", mean_spread],
        n_datasets=3 + grown,
        n_train=30,
        seed=5,
    )


STUDIES = {
    each.__name__: each for each in (generated, sweep, selection, points, bagging, transform)
}

_SELECTORS = [
    *("cv", "single_best", "most_common", "random", "oracle"),
    *("lda", "knn", "linear_svm", "pairwise", "hybrid", "regret"),
]

# Each is given a folder that holds the stores.
ANALYSES = {
    "evaluate": lambda at: md.evaluate(at / "sweep", _SELECTORS, folds=2),
    "evaluate with options": lambda at: md.evaluate(
        at / "sweep", ["cv", "lda"], split="half", ties="first", true_size=30, baseline="lda"
    ),
    "evaluate a scorer": lambda at: md.evaluate(
        at / "selection", ["cv", "single_best", "regret"], score="f1_macro", folds=2
    ),
    "evaluate_points": lambda at: md.evaluate_points(
        at / "points", ["logistic", "naive_bayes"], folds=2
    ),
    "compare_combiners": lambda at: md.compare_combiners(at / "bagging"),
    "compare_complexity": lambda at: md.compare_complexity(at / "transform"),
    "compare_complexity by layer": lambda at: md.compare_complexity(
        at / "transform", against="previous_layer"
    ),
    "competence": lambda at: md.competence(at / "sweep", permutations=99, folds=3),
    "competence of ensembles": lambda at: md.competence(at / "bagging", permutations=99, folds=2),
    "StudySelector.train": lambda at: _ranking(md.StudySelector.train(at / "sweep")),
}


def _ranking(selector):
    X, y = blobs(0)
    return selector.rank(X[:30], y[:30])


def _fitted(model, table):
    """The model fitted on all but the first rows, and those."""
    X, y, groups = table()
    return model.fit(X[12:], y[12:], None if groups is None else groups[12:]), X[:12]


# The weights that release 1 shipped, which stand for those that a user trained with it.
SELECTOR, ASSESSOR = PINS / "shipped-selector.npz", PINS / "shipped-assessor.npz"


def _meta_selector(table, **options):
    options = {"model": SELECTOR} | options
    model, X = _fitted(md.MetaSelector(folds=3, repeats=2, random_state=0, **options), table)
    return {
        "ranking": model.ranking_.sort_index(),
        "picks": [model.best_name_, model.cv_name_],
        "trust": model.trust_,
        "labels": model.predict(X),
        "probabilities": model.predict_proba(X),
    }


def _assessed(kind, table, estimator, **options):
    options = {"model": ASSESSOR} | options
    model, X = _fitted(getattr(md, kind)(estimator, random_state=0, **options), table)
    return {"assessed": model.assess(X), "cv_accuracy": model.cv_accuracy_}


def _self_trained():
    X, y, _ = wines()
    trainer = md.SelfTrainer(max_iter=2, model=ASSESSOR, random_state=0)
    trainer.fit(X, np.where(np.arange(len(y)) % 2, y, -1))
    return {"rounds": trainer.labeled_iter_, "labels": trainer.predict(X)}


def _pipeline():
    pipeline, X = md.load_model(PINS / "pipeline.npz"), patients()[0]
    return {"labels": pipeline.predict(X), "probabilities": pipeline.predict_proba(X)}


# An audit takes no file of weights, so its numbers follow the shipped ones.
AUDITS = {
    "audit_labels on patients": lambda: audit_labels(*patients()).sort_index(),
    "audit_labels on tumours": lambda: audit_labels(*tumours()).sort_index(),
}

MODELS = {
    "MetaSelector on patients": partial(_meta_selector, patients),
    "MetaSelector on wines": partial(_meta_selector, wines, metric="balanced_error"),
    "MetaSelector on tumours": partial(_meta_selector, tumours, candidates=["lda", SVC(), "tree"]),
    "PointAssessor on patients": partial(_assessed, "PointAssessor", patients, "random_forest"),
    "PointAssessor on wines": partial(_assessed, "PointAssessor", wines, GaussianNB()),
    "PointAssessor on tumours": partial(_assessed, "PointAssessor", tumours, SVC()),
    "DynamicSelector": partial(_assessed, "DynamicSelector", patients, ["logistic", "knn", "tree"]),
    "SelfTrainer": _self_trained,
    "saved pipeline": _pipeline,
    "saved study selector": lambda: _ranking(md.StudySelector.load(PINS / "study-selector.npz")),
    "trained selector": partial(_meta_selector, tumours, model=PINS / "selector.npz"),
    "trained assessor": partial(
        _assessed, "PointAssessor", wines, "lda", model=PINS / "assessor.npz"
    ),
}


def as_arrays(result, name=""):
    """Any result as ``{path: array}``."""
    if dataclasses.is_dataclass(result):
        parts = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    elif isinstance(result, xr.Dataset):
        parts = {f"{key}{list(each.dims)}": each.values for key, each in result.variables.items()}
    elif isinstance(result, pd.DataFrame):
        parts = {"index": [str(label) for label in result.index.tolist()], **dict(result.items())}
    elif isinstance(result, dict):
        parts = result
    else:
        array = np.asarray(result)
        return {name: array if array.dtype.kind in "biuf" else array.astype(object).astype(str)}
    return {
        path: array
        for key, part in parts.items()
        for path, array in as_arrays(part, f"{name}/{key}").items()
    }


def write_outputs(results):
    """JSON gives every float back exactly."""
    plain = {
        case: {path: [array.dtype.str, array.tolist()] for path, array in as_arrays(each).items()}
        for case, each in results.items()
    }
    OUTPUTS.write_bytes(gzip.compress(json.dumps(plain).encode(), mtime=0))


def read_outputs():
    return {
        case: {path: np.array(values, dtype) for path, (dtype, values) in arrays.items()}
        for case, arrays in json.loads(gzip.decompress(OUTPUTS.read_bytes())).items()
    }

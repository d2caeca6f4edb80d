"""``metadask compile``"""

import tempfile
import warnings
from pathlib import Path

import click


@click.command("compile")
def compile_kernels() -> None:
    """Compile the numeric kernels now, so that no later command waits for them.

    Run it when you build an image or a shared install. Their users need only read the result.
    """
    with warnings.catch_warnings(action="ignore"):
        _run_studies()
        _fit_one_table()
    click.echo("The kernels are compiled.")


def _run_studies() -> None:
    import dask
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC

    import metadask as md
    from metadask.classifiers import names

    # Wide tables, many test points and fixed numbers of neighbours take kernels of their own.
    classifiers = {name: name for name in names()} | {"3nn": md.classifiers.get("knn", k=3)}
    classifiers |= {"SVC": SVC(), "logit": LogisticRegression(), "5nn": KNeighborsClassifier()}
    wide = md.universes.get("gaussian", n_features=80)
    parzen = md.universes.get("parzen", source="bundled")
    for universe in ("gaussian-banana", "difficult", wide, parzen):
        study = md.Study(universe, classifiers, n_datasets=2, n_train=30, repeats=1, n_test=1100)
        with tempfile.TemporaryDirectory() as folder:
            dask.compute(study.to_delayed(Path(folder, "study.zarr")), scheduler="synchronous")


def _fit_one_table() -> None:
    from sklearn.datasets import make_classification

    import metadask as md

    X, y = make_classification(60, 6, n_informative=4, n_classes=3, random_state=0)
    md.complexity(X, y)
    md.MetaSelector(repeats=1, random_state=0).fit(X, y, groups=range(60)).predict(X)
    md.PointAssessor(random_state=0).fit(X, y).assess(X)

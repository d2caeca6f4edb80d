import numpy as np
import pytest
import xarray as xr
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metadask as md
from metadask.studies.transform.layers import ROWS, splits_of

X, Y = make_classification(90, 6, flip_y=0.2, random_state=0)
TRANSFORMS = {"lda": LinearDiscriminantAnalysis(), "pca": PCA(0.7)}


def study(**options):
    tables = {"t": (X, np.array(["no", "yes"])[Y])}
    return md.TransformStudy(tables, TRANSFORMS, measures="N3", folds=3, **options)


@pytest.fixture(scope="module")
def results(run):
    return run(study(classifiers={"1nn": "1nn", "3nn": KNeighborsClassifier(3)}))


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("transform", [None, *TRANSFORMS])
def test_an_error_is_that_of_the_whole_pipeline(results, rows, transform):
    sampling = study()._sampling
    address = sampling.address(0, 1_000)
    drawn = sampling.draw(address)
    features, labels = drawn.train.matrix, drawn.train.labels
    stored = results["after"].sel(transform=transform) if transform else results["before"]
    for k in (1, 3):
        model = make_pipeline(StandardScaler(), TRANSFORMS.get(transform), KNeighborsClassifier(k))
        wrong = [
            model.fit(features[kept], labels[kept]).predict(features[held]) != labels[held]
            for kept, held in splits_of(drawn, rows, 3, sampling.seed_of(address))
        ]
        found = stored.sel(rows=rows, feature=f"error_{k}nn").item()
        assert found == pytest.approx(np.concatenate(wrong).mean())


def test_errors_are_added_to_a_store_and_compared_like_measures(results, run, tmp_path):
    run(study(), tmp_path / "store")
    grown = run(study(classifiers="1nn"), tmp_path / "store")
    xr.testing.assert_equal(grown["after"], results["after"].sel(feature=["N3", "error_1nn"]))
    assert set(md.compare_complexity(grown).xs("error_1nn", level="measure").if_simpler) == {
        "falls"
    }
    with pytest.raises(md.MetadaskError, match="classifiers="):
        study().to_delayed(tmp_path / "store")
    with pytest.raises(md.MetadaskError, match="error_1nn"):
        study(classifiers={"1nn": "lda"}).to_delayed(tmp_path / "store")

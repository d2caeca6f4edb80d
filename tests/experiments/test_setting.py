import pytest
from sklearn.datasets import make_classification

import metadask as md
from metadask.engine import BaseStudy
from metadask.experiments import Setting

TABLES = {name: make_classification(200, 4, random_state=i) for i, name in enumerate("abcd")}


@pytest.fixture
def datasets(run, tmp_path, monkeypatch):
    monkeypatch.setattr(BaseStudy, "run", lambda study, store, *_, **__: run(study, store))

    def datasets(source, n_datasets):
        setting = Setting(tmp_path, n_datasets=n_datasets)
        study = md.Study(source, "lda", n_test=100, repeats=1, **setting.options(1))
        results = setting.run("study", study)
        return list(zip(results["source"].values, results["draw"].values, strict=True))

    return datasets


def test_tables_of_an_earlier_run_stay_out_of_the_results(datasets):
    assert len(datasets({name: TABLES[name] for name in "abc"}, 6)) == 6
    others = {name: TABLES[name] for name in "cd"}
    assert datasets(others, None) == [("c", 0), ("d", 0)]
    assert datasets(others, 3) == [("c", 0), ("d", 0), ("c", 1)]


def test_so_do_further_draws_of_a_generator(datasets):
    assert len(datasets("banana", 4)) == 4
    assert datasets("banana", 2) == [("banana", 0), ("banana", 1)]

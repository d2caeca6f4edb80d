import inspect
import re
from contextlib import suppress
from pathlib import Path

import pytest
from sklearn.svm import SVC

import metadask as md
from metadask.cli.study_file import read_study
from metadask.tables.formats.contents import ReadOptions
from tests.cli.commands import refusal
from tests.tables.people import csv

ROOT = Path(__file__).parents[2]
LEAST = 'universe = "banana"\nclassifiers = ["1nn"]\n'
ODD_VALUES = ["-1", "1.5", "nan", "true", '""', '"x"', "[]", "[[1]]", "{}", "{a = 1}", "2024-01-01"]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "people.csv").write_text(csv(), encoding="utf-8")
        (tmp_path / "study.toml").write_text(text, encoding="utf-8")
        return tmp_path / "study.toml"

    return save


def test_a_file_and_python_declare_the_same_study(saved, tmp_path):
    path = saved("""\ufeff
n_train = { between = [8, 12] }
draws_per_table = 2
preprocess = "none"
universe = { name = "subsample", source = "people.csv", target = "outcome", min_test = 5 }

[classifiers]
near = "1nn"
svm = { name = "sklearn.svm.SVC", C = 10 }
""")
    universe = md.universes.Subsample(tmp_path / "people.csv", target="outcome", min_test=5)
    settings = {"n_train": md.Between(8, 12), "draws_per_table": 2, "preprocess": None}
    study = md.Study(universe, {"near": "1nn", "svm": SVC(C=10)}, **settings)
    study.to_delayed(tmp_path / "store")
    read_study(path).to_delayed(tmp_path / "store")  # Any difference would be refused.
    assert repr(read_study(path)) == repr(study)


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
def test_the_examples_in_the_manual(saved):
    page = (ROOT / "docs/reference/study-files.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?s)```toml\n(.*?)```", page)
    assert len(examples) > 2
    for example in examples:
        assert read_study(saved(example.replace("tables/manifest.csv", "people.csv"))).n_datasets


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + "n_dataset = 5", "Did you mean 'n_datasets'"),
        (LEAST + "seed = ", "not valid TOML"),
        (LEAST + 'seed = "1"', "seed must be a whole number"),
        (LEAST + "n_train = { from = 1 }", "between = [20, 100]"),
        (LEAST.replace("1nn", "fischer"), "Did you mean 'fisher'"),
        (LEAST.replace("1nn", "sklearn.svm.SVX"), "Cannot import"),
        (LEAST.replace("1nn", "pathlib.Path"), "not a scikit-learn estimator"),
        (LEAST.replace('"1nn"', '{ name = "sklearn.svm.SVC", kernal = 1 }'), "mean 'kernel'"),
        (LEAST.replace('"banana"', '{ name = "banana", nois = 1 }'), "Did you mean 'noise'"),
        (LEAST.replace('"banana"', '"subsample"'), "needs the option 'source'"),
        ('[universe]\nname = "banana"\nclassifiers = ["1nn"]', "above any [table] heading"),
        ('classifiers = ["1nn"]\n[universe]\nname = "banana"\nseed = 1', "above any [table]"),
    ],
)
def test_mistakes_are_named_and_make_no_store(text, message, saved, tmp_path):
    assert message in refusal("run", saved(text), "--store", tmp_path / "store")
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("key", inspect.signature(md.Study).parameters)
def test_no_value_of_the_wrong_type_gives_a_traceback(key, saved):
    others = "".join(line for line in LEAST.splitlines(True) if not line.startswith(key))
    for value in ODD_VALUES:
        with suppress(md.MetadaskError):
            read_study(saved(f"{others}{key} = {value}"))


@pytest.mark.filterwarnings("ignore::metadask.MetadaskWarning")
@pytest.mark.parametrize(
    "key",
    ["source", "target", "drop", "kind", "two_classes", "min_rows", *ReadOptions.__annotations__],
)
def test_nor_does_one_among_the_options_of_reading(key, saved):
    for value in ODD_VALUES:
        options = {"name": '"subsample"', "source": '"people.csv"', key: value}
        lines = "".join(f"{name} = {text}\n" for name, text in options.items())
        with suppress(md.MetadaskError):
            read_study(saved(f'classifiers = ["1nn"]\n[universe]\n{lines}'))

"""What release 1 stored opens, resumes and grows, and what it computed is computed still.

Floats may differ by what another processor changes. On the kind of machine that wrote the pins,
METADASK_EXACT_PINS=1 demands the same bits.
"""

import json
import os
import shutil
from functools import partial

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import metadask as md
from metadask.cli import main
from tests.compatibility import cases, orientations

EXACT = os.environ.get("METADASK_EXACT_PINS") == "1"
PINNED = cases.read_outputs()

every_study = pytest.mark.parametrize("name", cases.STUDIES)


def assert_as_pinned(result, pinned):
    """A result may gain variables and columns, but neither lose nor change one."""
    found = cases.as_arrays(result)
    assert pinned
    assert not pinned.keys() - found.keys()
    for path, expected in pinned.items():
        if expected.dtype.kind == "U":
            assert found[path].tolist() == expected.tolist(), path
        elif expected.dtype.kind == "f" and not EXACT:
            np.testing.assert_allclose(found[path], expected, 1e-4, 1e-6, err_msg=path, strict=True)
        else:
            np.testing.assert_array_equal(found[path], expected, err_msg=path, strict=True)


def assert_same_store(store, expected):
    ours, theirs = (md.open_results(each).compute() for each in (store, expected))
    assert_as_pinned(ours, cases.as_arrays(theirs))
    for key in theirs.attrs.keys() - {"versions", "routes"}:
        assert ours.attrs[key] == theirs.attrs[key], key
    assert_as_pinned(md.read_failures(store), cases.as_arrays(md.read_failures(expected)))


def assert_complete_and_undamaged(store):
    result = CliRunner().invoke(main, ["verify", str(store), "--check-only"])
    assert result.exit_code == 0, result.output
    assert json.loads(CliRunner().invoke(main, ["status", str(store), "--json"]).stdout)["complete"]


@pytest.fixture(autouse=True)
def pinned_orientations(request, monkeypatch):
    if request.node.name.endswith("[points]"):
        # The signs would not reach a child process.
        monkeypatch.setattr("metadask.engine.sandbox.CAN_ISOLATE", False)
    with orientations.as_pinned():
        yield


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A folder with the stores of release 1."""
    folder = tmp_path_factory.mktemp("release-1")
    for name in cases.STUDIES:
        shutil.unpack_archive(cases.PINS / f"{name}.zip", folder / name)
    return folder


@every_study
def test_an_old_store_opens_whole(old, name):
    results = md.open_results(old / name).compute()
    assert results.attrs["format_version"] == 1
    assert_as_pinned(results, cases.as_arrays(xr.open_zarr(old / name, chunks=None)))
    assert (results.status == 1).any()
    assert_complete_and_undamaged(old / name)


@every_study
def test_a_fresh_run_equals_the_old_store(old, name, run, tmp_path):
    run(cases.STUDIES[name](), tmp_path / "fresh")
    assert_same_store(tmp_path / "fresh", old / name)


@every_study
def test_an_old_store_resumes_and_grows_into_what_a_fresh_run_gives(old, name, run, tmp_path):
    study, store = cases.STUDIES[name], shutil.copytree(old / name, tmp_path / "grown")
    assert study().to_delayed(store) == []
    run(study(grown=True), store, check_code=False)
    run(study(grown=True), tmp_path / "fresh")
    assert_same_store(store, tmp_path / "fresh")
    for each, route in [(store, "ordinary"), (tmp_path / "fresh", "compiled")]:
        routes = md.open_results(each).attrs["routes"]
        assert routes.get("svc") == (route if name in ("selection", "points", "bagging") else None)
    assert_complete_and_undamaged(store)


def test_an_old_store_takes_procedures_and_then_a_scorer(old, run, tmp_path, monkeypatch):
    store, declare = shutil.copytree(old / "selection", tmp_path / "grown"), md.Study
    pinned = cases.as_arrays(md.open_results(store).compute())

    def grown(**added):
        monkeypatch.setattr(md, "Study", lambda *args, **given: declare(*args, **given | added))
        return run(cases.selection(), store, check_code=False)

    results = grown(procedures=[2])
    assert_as_pinned(results, pinned)
    np.testing.assert_array_equal(results.estimated_error[..., 0], results.cv_error[..., 0])
    results = grown(procedures=[2], scoring=["accuracy"])
    assert_as_pinned(results.isel(scorer=[0]), pinned)
    np.testing.assert_allclose(results.estimated_score[..., 1], 1 - results.estimated_error)
    assert_complete_and_undamaged(store)


@pytest.mark.parametrize(
    ("name", "added", "variable"),
    [
        ("bagging", {"diversity": True}, "member_error"),
        ("transform", {"classifiers": "lda"}, "after"),
    ],
)
def test_an_old_store_takes_diversity_or_errors(
    old, name, added, variable, run, tmp_path, monkeypatch
):
    store, kind = shutil.copytree(old / name, tmp_path / "grown"), f"{name.title()}Study"
    pinned = md.open_results(store).compute()
    monkeypatch.setattr(md, kind, partial(getattr(md, kind), **added))
    results = run(cases.STUDIES[name](), store, check_code=False)
    assert_as_pinned(results.sel(feature=pinned["feature"]), cases.as_arrays(pinned))
    assert results[variable][:, :, -1, ..., -1].notnull().all()
    assert_complete_and_undamaged(store)


@pytest.mark.parametrize("name", cases.ANALYSES)
def test_an_analysis_of_an_old_store_is_as_pinned(old, name):
    assert_as_pinned(cases.ANALYSES[name](old), PINNED[name])


@pytest.mark.filterwarnings("error:The model in")
@pytest.mark.parametrize("name", cases.MODELS)
def test_a_model_answers_as_pinned(name):
    assert_as_pinned(cases.MODELS[name](), PINNED[name])


@pytest.mark.parametrize("name", cases.AUDITS)
def test_an_audit_has_the_pinned_columns_and_much_the_same_doubts(name):
    found, pinned = cases.as_arrays(cases.AUDITS[name]()), PINNED[name]
    assert found.keys() == pinned.keys()
    for key, values in pinned.items():
        if key.endswith("_proba"):
            assert np.abs(found[key] - values).mean() < 0.1
        else:
            assert np.mean(found[key] == values) > 0.9

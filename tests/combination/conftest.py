import dask
import pytest

import metadask as md


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Run a study in this process, in a new store unless one is given."""

    def run(study, store=None, **options):
        store = store or tmp_path_factory.mktemp("combination") / "study.zarr"
        dask.compute(study.to_delayed(store, **options), scheduler="synchronous")
        return md.open_results(store).compute()

    return run

import gc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import dask
import pytest
from distributed import Client, LocalCluster
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import metadask as md
from metadask.engine import plan

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_collection_finish():
    # Otherwise every full collection walks all the imported libraries again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of public tables and reference values beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture(scope="session")
def client():
    """Two real worker processes. Tests that kill workers start a cluster of their own."""
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def two_blas_threads():
    # Set from a thread that ends, as threadpoolctl lets no other overrule a living one.
    with ThreadPoolExecutor(1) as pool:
        two = pool.submit(threadpool_limits, 2, "blas").result()
    with two:
        yield


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Run a study in this process, in a new store unless one is given."""

    def run(study, store=None, **options):
        store = store or tmp_path_factory.mktemp("study") / "study.zarr"
        # Each task has to save, and there are no workers to share them.
        with patch.multiple(plan, _LEAST_DELAYED_TASKS=2, _LEAST_DELAYED_USER_TASKS=2):
            tasks = study.to_delayed(store, **options)
        dask.compute(tasks, scheduler="synchronous")
        return md.open_results(store).compute()

    return run

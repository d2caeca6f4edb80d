"""Stores on a local moto server."""

import asyncio
import logging
from dataclasses import replace

import dask
import pytest
import s3fs
from botocore.exceptions import EndpointConnectionError
from moto.server import ThreadedMotoServer

from metadask import MetadaskError, MetadaskWarning
from metadask.store import read_status, verify
from metadask.store.fencing import Fence, FencedStore
from metadask.store.location import Location
from metadask.store.locks import StoreBusyError, _Lease, writer_lock
from metadask.store.manifest import Manifest
from tests.engine.processes import Processes, until
from tests.engine.toy import Toy, assert_right, fill

SECRET = "dummy-secret-of-this-test"


@pytest.fixture(scope="module")
def options(client):
    def no_metadata_service():
        import os

        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

    client.run(no_metadata_service)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    options = {"endpoint_url": endpoint, "key": "dummy-key", "secret": SECRET}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("DASK_METADASK__LEASE_SECONDS", "3")
        s3fs.S3FileSystem(**options).mkdir("bucket")
        with dask.config.set({"metadask.lease-seconds": 3}):
            yield options
    server.stop()


def test_a_killed_client_growth_and_repair(options, client):
    store, slow = "s3://bucket/study.zarr", Toy({"a": 100}, models=("a",), pause=0.3)
    files = s3fs.S3FileSystem(**options, use_listings_cache=False)
    with Processes() as processes:
        address = client.scheduler.address
        processes.fork(lambda: slow.run(store, address, storage_options=options))
        until(lambda: files.find(f"{store}/_ledger/records"), every=0.3)
        with pytest.raises(MetadaskError, match="Another run is writing"):
            slow.to_delayed(store, storage_options=options)
    assert not read_status(store, storage_options=options)["complete"]

    grown = replace(slow, draws={"a": 100, "0": 2}, repeats=3, pause=0)
    assert_right(grown.run(store, client, storage_options=options), grown)

    files.pipe_file(f"{store}/truth/c/0/0/0", b"damage")
    assert verify(store, storage_options=options).cells == 102
    assert_right(grown.run(store, client, storage_options=options), grown)
    for content in files.cat(files.find(store)).values():
        assert SECRET.encode() not in content
        assert b"dummy-key" not in content


def test_a_prefix_that_holds_something_else_is_refused(options):
    s3fs.S3FileSystem(**options).pipe_file("bucket/photos/cat.jpg", b"cat")
    with pytest.raises(MetadaskError, match="something else"):
        Toy().to_delayed("s3://bucket/photos", storage_options=options)


def test_a_missing_bucket_is_named(options):
    with pytest.raises(MetadaskError, match=r"s3://buckte/a: .*bucket does not exist"):
        Toy().to_delayed("s3://buckte/a", storage_options=options)


def test_a_first_run_that_is_interrupted_leaves_a_place_for_the_next(options, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    store, study = "s3://bucket/interrupted.zarr", Toy({"": 1}, models=("a",))
    with monkeypatch.context() as patch:
        patch.setattr(Toy, "assets", lambda _: {})
        patch.setattr(Manifest, "write", interrupt)
        with pytest.raises(KeyboardInterrupt):
            study.to_delayed(store, storage_options=options)
    assert study.to_delayed(store, storage_options=options)


@pytest.mark.parametrize("existing", [False, True])
def test_a_late_write_cannot_undo_another_tasks(existing, options, monkeypatch):
    """A task loses its lease after it has read a chunk, and another task saves into that chunk."""
    store, study = f"s3://bucket/late-{existing}.zarr", Toy({"": 2 + existing}, models=("a",))
    late, prompt, *earlier = study.to_delayed(store, storage_options=options)
    dask.compute(*earlier, scheduler="sync")
    write = FencedStore.set

    async def stall(*arguments):
        monkeypatch.setattr(FencedStore, "set", write)
        files = s3fs.S3FileSystem(**options, use_listings_cache=False)
        await asyncio.to_thread(files.rm, f"{store}/_ledger/locks", recursive=True)
        await asyncio.to_thread(prompt.compute, scheduler="sync")
        await write(*arguments)

    monkeypatch.setattr(FencedStore, "set", stall)
    with pytest.raises(MetadaskError, match="ran out while in use"):
        late.compute(scheduler="sync")
    assert len(study.to_delayed(store, storage_options=options)) == 1
    assert_right(fill(study, store, storage_options=options), study)


@pytest.mark.parametrize("late", [b"late", None])
def test_a_fence_stops_a_late_write_or_delete_but_not_a_repeated_one(late, options):
    files, path = s3fs.S3FileSystem(**options), "bucket/fenced"
    files.pipe_file(path, b"first")
    slow, prompt = Fence(files, path), Fence(files, path)
    prompt.replace(b"second")
    prompt.replace(b"second")
    with pytest.raises(MetadaskError, match="Nothing was overwritten"):
        slow.replace(late)
    assert files.cat_file(path) == b"second"


def test_a_lease_outlasts_an_outage_and_an_impatient_rival(options, monkeypatch):
    location = Location.of("s3://bucket/leased.zarr", options)
    put, outages = _Lease._put, []

    def fail_once(*_):
        monkeypatch.setattr(_Lease, "_put", put)
        outages.append(1)
        raise EndpointConnectionError(endpoint_url=options["endpoint_url"])

    with writer_lock(location, 1):
        monkeypatch.setattr(_Lease, "_put", fail_once)
        until(lambda: outages)
        impatient = dask.config.set({"metadask.lease-seconds": 0.01})
        with impatient, pytest.raises(StoreBusyError), writer_lock(location, 1):
            pass


def test_readers_notice_damage_and_a_run_repairs_it(options):
    store, study = "s3://bucket/damaged.zarr", Toy({"abc": 1}, models=("a",))
    files = s3fs.S3FileSystem(**options, use_listings_cache=False)
    results = fill(study, store, storage_options=options)
    assert read_status(store, storage_options=options)["complete"]
    files.rm_file(f"{store}/score/c/0/0/0/0/1")
    assert "lost a chunk" in complaint(results.score)
    files.pipe_file(f"{store}/truth/c/0/0/0", b"")
    assert "fails its checksum" in complaint(results.truth)
    with pytest.warns(MetadaskWarning, match="has been repaired"):
        assert_right(fill(study, store, storage_options=options), study)


def complaint(variable):
    with pytest.raises(MetadaskError, match="is damaged") as caught:
        variable.compute(scheduler="sync")
    return str(caught.value)

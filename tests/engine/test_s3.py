"""Stores on S3: a mock in `make test`, and SeaweedFS in `make test-servers`."""

import asyncio
import os
from dataclasses import replace

import dask
import pytest
import s3fs
from botocore.exceptions import ClientError, EndpointConnectionError
from s3fs.errors import translate_boto_error

from metadask import MetadaskError, MetadaskWarning, drop, merge, open_results
from metadask.store import Status, read_status, verify
from metadask.store.fencing import Fence, FencedStore
from metadask.store.location import Location
from metadask.store.locks import StoreBusyError, writer_lock
from metadask.store.manifest import Manifest
from tests.engine.processes import Processes, until
from tests.engine.s3_servers import KEY, SECRET, moto, seaweedfs
from tests.engine.toy import Toy, assert_right, fill

ENVIRONMENT = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1"}
CONDITIONS = ("IfMatch", "IfNoneMatch")
NOT_IMPLEMENTED = translate_boto_error(ClientError({"Error": {"Code": "NotImplemented"}}, "any"))


@pytest.fixture(scope="module", params=[moto, pytest.param(seaweedfs, marks=pytest.mark.servers)])
def options(request, tmp_path_factory):
    with (
        request.param(tmp_path_factory.mktemp("s3")) as port,
        pytest.MonkeyPatch.context() as patch,
        dask.config.set({"metadask.lease-seconds": 3}),
    ):
        for name, value in {**ENVIRONMENT, "DASK_METADASK__LEASE_SECONDS": "3"}.items():
            patch.setenv(name, value)
        options = {"endpoint_url": f"http://127.0.0.1:{port}", "key": KEY, "secret": SECRET}
        s3fs.S3FileSystem(**options).mkdir("bucket")
        yield options


@pytest.fixture
def intercept(monkeypatch):
    """Pass requests through `function(send, method, arguments)`."""

    def call_s3(files, method, **arguments):
        return functions[-1](lambda sent: call(files, method, **sent), method, arguments)

    call, functions = s3fs.S3FileSystem.call_s3, [lambda send, _, arguments: send(arguments)]
    monkeypatch.setattr(s3fs.S3FileSystem, "call_s3", call_s3)
    return functions.append


def test_a_killed_client_growth_and_repair(options, client):
    store, slow = "s3://bucket/study.zarr", Toy({"a": 100}, models=("a",), pause=0.3)
    files = s3fs.S3FileSystem(**options, use_listings_cache=False)
    client.run(lambda settings: os.environ.update(settings), ENVIRONMENT)
    with Processes() as processes:
        address = client.scheduler.address
        processes.fork(lambda: slow.run(store, address, storage_options=options))
        until(lambda: files.find(f"{store}/_ledger/records"), seconds=480, every=0.5)
        with pytest.raises(MetadaskError, match="Another run is writing"):
            slow.to_delayed(store, storage_options=options)
    assert not read_status(store, storage_options=options)["complete"]

    grown = replace(slow, draws={"a": 100, "0": 2}, repeats=3, pause=0)
    assert (grown.run(store, client, storage_options=options).status == Status.OK).all()

    files.pipe_file(f"{store}/truth/c/0/0/0", b"damage")
    assert verify(store, storage_options=options).cells == 102
    assert_right(fill(grown, store, storage_options=options), grown)
    for content in files.cat(files.find(store)).values():
        assert SECRET.encode() not in content
        assert KEY.encode() not in content


def test_a_prefix_that_holds_something_else_is_refused(options):
    s3fs.S3FileSystem(**options).pipe_file("bucket/photos/cat.jpg", b"cat")
    with pytest.raises(MetadaskError, match="something else"):
        Toy().to_delayed("s3://bucket/photos", storage_options=options)


def test_a_missing_bucket_is_named(options, request):
    if request.node.get_closest_marker("servers"):
        pytest.skip("SeaweedFS makes a bucket that an administrator writes to")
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


@pytest.mark.parametrize("fault", ["outage", "lost reply"])
def test_a_lease_outlasts_a_failed_renewal_and_an_impatient_rival(fault, options, intercept):
    def fail_once(send, method, arguments):
        if method != "put_object" or failures:
            return send(arguments)
        failures.append(send(arguments) if fault == "lost reply" else None)
        raise EndpointConnectionError(endpoint_url=options["endpoint_url"])

    location, failures = Location.of("s3://bucket/leased.zarr", options), []
    with writer_lock(location, 1):
        intercept(fail_once)
        until(lambda: failures)
        impatient = dask.config.set({"metadask.lease-seconds": 0.01})
        with impatient, pytest.raises(StoreBusyError), writer_lock(location, 0):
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


def test_a_lease_knows_its_own_write_when_that_is_sent_again(options, intercept):
    def twice(send, method, arguments):
        send(arguments)
        writes.extend([arguments] if "Metadata" in arguments else [])
        return send(arguments)

    location, writes = Location.of("s3://bucket/resent.zarr", options), []
    intercept(twice)
    with writer_lock(location, 0):
        until(lambda: len(writes) >= 3)
    assert location.files_under("_ledger/locks") == []


def test_a_release_that_is_sent_again_spares_the_next_holder(options, intercept):
    def again_after_a_rival(send, method, arguments):
        if method == "delete_object":
            send(arguments)
            location.write("_ledger/locks/writer", b"rival")
        return send(arguments)

    location = Location.of("s3://bucket/released.zarr", options)
    with writer_lock(location, 0):
        intercept(again_after_a_rival)
    assert location.read("_ledger/locks/writer") == b"rival"


def test_a_lease_is_released_where_deletes_take_no_condition(options, intercept):
    def refuse(send, method, arguments):
        if method == "delete_object" and "IfMatch" in arguments:
            raise NOT_IMPLEMENTED
        return send(arguments)

    location = Location.of("s3://bucket/plain-deletes.zarr", options)
    intercept(refuse)
    with writer_lock(location, 0):
        pass
    assert location.files_under("_ledger/locks") == []


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("is_silent", [True, False])
def test_a_store_is_refused_where_a_condition_fails(condition, is_silent, options, intercept):
    def lacking(send, method, arguments):
        if arguments.pop(condition, None) and not is_silent:
            raise NOT_IMPLEMENTED
        return send(arguments)

    intercept(lacking)
    with pytest.raises(MetadaskError, match=r"Conditional writes .* do not work"):
        Toy().to_delayed("s3://bucket/unsafe.zarr", storage_options=options)
    assert Location.of("s3://bucket/unsafe.zarr", options).names_in("_ledger/locks") == set()


def test_merging_into_s3_and_dropping_from_it(options, tmp_path, monkeypatch):
    out, whole = "s3://bucket/merged.zarr", Toy({"a": 2})
    stores = [tmp_path / name for name in whole.models]
    for store in stores:
        fill(replace(whole, models=(store.name,)), store)

    def put_all_but_the_last(sources, targets):
        if targets[0].endswith("manifest.json"):
            raise OSError("The connection is lost.")
        put(sources, targets)

    files = Location.of(out, options).filesystem
    put = files.put
    with monkeypatch.context() as patch:
        patch.setattr(files, "put", put_all_but_the_last)
        with pytest.raises(OSError, match="connection is lost"):
            merge(stores, out=out, storage_options=options)
    assert not files.find(out)

    assert_right(merge(stores, out=out, storage_options=options), whole)
    with pytest.raises(MetadaskError, match="exists already"):
        merge(stores, out=out, storage_options=options)
    rest = drop(out, classifiers="a", out=tmp_path / "rest", storage_options=options)
    assert rest.identical(open_results(stores[1]))

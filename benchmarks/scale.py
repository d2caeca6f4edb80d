"""How time and memory grow with a study, and how many workers one scheduler could feed.

Run it with ``python -m benchmarks.scale``, on a machine that is doing nothing else. The scheduler,
the workers, the client and the evaluation are separate processes, so each has its own peak memory.
"""

import argparse
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import cloudpickle

import metadask as md

# The scheduler and the workers run `usage`, and cannot import this script.
cloudpickle.register_pickle_by_value(sys.modules[__name__])

_LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TOP_PAD_": "67108864"}  # as deployed
_IDLE_SECONDS = 5.0
_TASK_SECONDS = 5.0


def study(n_datasets: int) -> Any:
    return md.Study(
        "gaussian-banana",
        ["nearest_mean", "1nn"],
        n_datasets=n_datasets,
        n_train=md.Between(20, 100),
        repeats=10,
        measures=["n_train"],
    )


@contextmanager
def cluster(workers: int) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    commands = [
        ["scheduler", "--port", str(port)],
        ["worker", address, "--nworkers", str(workers), "--nthreads", "1"],
    ]
    with ExitStack() as stack:
        for words in commands:
            command = [sys.executable, "-m", "dask", *words, *_LOOPBACK]
            process = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | _MALLOC)
            )
            stack.callback(process.terminate)
        yield address


def in_new_process(function: Callable[..., dict], *arguments: Any) -> dict:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def usage(dask_scheduler: Any = None) -> dict[str, float]:
    """Of the process that calls it."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "megabytes": peak * (1 if sys.platform == "darwin" else 1024) / 1e6,
        "cpu": time.process_time(),
        "clock": time.perf_counter(),
        "tasks": getattr(dask_scheduler, "n_tasks", 0),
    }


def change(measure: Callable[[], dict], work: Callable[[], Any]) -> dict[str, float]:
    before = measure()
    work()
    after = measure()
    return {name: after[name] - before[name] for name in after} | {"megabytes": after["megabytes"]}


@contextmanager
def warm_client(address: str, workers: int) -> Iterator[Any]:
    with md.connect(address) as client, tempfile.TemporaryDirectory() as folder:
        client.wait_for_workers(workers)
        study(200).run(folder, client, progress=False)
        yield client


def run(address: str, workers: int, n_datasets: int, store: Path) -> dict:
    with warm_client(address, workers) as client:
        scheduler = change(
            lambda: client.run_on_scheduler(usage), lambda: study(n_datasets).run(store, client)
        )
        worker = max(each["megabytes"] for each in client.run(usage).values())
    return {"scheduler": scheduler, "client": usage(), "worker": worker}


def run_again(n_datasets: int, store: Path) -> dict:
    return change(usage, lambda: study(n_datasets).run(store))


def evaluate(n_datasets: int, store: Path) -> dict:
    def work() -> None:
        assert md.evaluate(store).n_datasets.item() == n_datasets

    return change(usage, work)


def cost_of_a_task(address: str, workers: int, n_tasks: int, store: Path) -> dict:
    """Processor seconds, from a burst of tiny tasks, less what an idle process uses meanwhile."""
    with warm_client(address, workers) as client:

        def both() -> dict[str, float]:
            scheduler = client.run_on_scheduler(usage)
            return scheduler | {"scheduler": scheduler["cpu"], "client": time.process_time()}

        study(n_tasks).to_delayed(store)  # Making the store is no part of a task's cost.
        idle = change(both, lambda: time.sleep(_IDLE_SECONDS))
        busy = change(both, lambda: study(n_tasks).run(store, client, block_size=1, progress=False))
    return {
        role: (busy[role] - idle[role] * busy["clock"] / idle["clock"]) / busy["tasks"]
        for role in ("scheduler", "client")
    }


def timed_run(n_datasets: int, workers: int, store: Path) -> dict:
    with cluster(workers) as address:
        return in_new_process(run, address, workers, n_datasets, store)


def report_size(n_datasets: int, workers: int, store: Path) -> float:
    ran = timed_run(n_datasets, workers, store)
    seconds, tasks = ran["scheduler"]["clock"], ran["scheduler"]["tasks"]
    disk = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    print(f"\n{n_datasets:,} datasets on {workers} workers")
    each = seconds * workers / tasks
    print(f"  run                 {seconds:8.1f} s, {tasks} tasks of {each:.1f} s")
    print(f"  client's peak       {ran['client']['megabytes']:8.0f} MB")
    print(f"  scheduler's peak    {ran['scheduler']['megabytes']:8.0f} MB")
    print(f"  a worker's peak     {ran['worker']:8.0f} MB")
    print(f"  store               {disk / 1e6:8.1f} MB", flush=True)
    for name, function in {"running it again": run_again, "evaluation": evaluate}.items():
        cost = in_new_process(function, n_datasets, store)
        print(
            f"  {name:19} {cost['clock']:8.1f} s with imports, {cost['megabytes']:.0f} MB",
            flush=True,
        )
    return seconds


def report_projection(n_tasks: int, workers: int, store: Path) -> None:
    with cluster(workers) as address:
        costs = in_new_process(cost_of_a_task, address, workers, n_tasks, store)
    print(f"\nProcessor time for each of {n_tasks:,} tasks, and the projection from it")
    for role, cost in costs.items():
        fed = f"{_TASK_SECONDS / cost:,.0f} workers with tasks of {_TASK_SECONDS:g} s"
        print(f"  {role:10} {cost * 1e3:5.2f} ms: enough for {fed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--tasks", type=int, default=500, help="tasks to measure the cost of one")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the stores")
    arguments = parser.parse_args()
    few, many = arguments.datasets
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or temporary
        report_projection(arguments.tasks, arguments.workers, Path(folder, "tasks.zarr"))
        short = report_size(few, arguments.workers, Path(folder, "few.zarr"))
        long = report_size(many, arguments.workers, Path(folder, "many.zarr"))
        # A machine's speed drifts, and a short run catches only one moment of it.
        later = timed_run(few, arguments.workers, Path(folder, "later.zarr"))["scheduler"]["clock"]
    growth = long / ((short + later) / 2)
    print(f"\n{few:,} datasets once more took {later:.1f} s.")
    print(f"{many / few:g} times the datasets took {growth:.2f} times the mean of the two.")


if __name__ == "__main__":
    main()

"""In a network namespace of its own, cut one of two workers off in the middle of a study.

The worker that is cut off still sees the store, so its tasks go on writing beside their reruns.
"""

import multiprocessing
import subprocess

from distributed import LocalCluster

from metadask.engine import connect
from metadask.store import verify
from tests.engine.processes import NEW_NETWORK, become_root_of, run_program, unshare, until
from tests.engine.toy import Toy, assert_right

FORK = multiprocessing.get_context("fork")
SCHEDULER = "10.77.0.1"


def ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)


def start_node(number, step):
    """A worker in a namespace that is joined to the bridge."""
    host = f"10.77.0.{number}"

    def node():
        unshare(NEW_NETWORK)
        step.wait()
        step.wait()
        ip("link set lo up", f"addr add {host}/24 dev eth0", "link set eth0 up")
        options = ["--host", host, "--nthreads", 1, "--no-nanny", "--no-dashboard"]
        run_program("dask", "worker", f"{SCHEDULER}:8786", *options)

    process = FORK.Process(target=node)
    process.start()
    step.wait()
    ip(f"link add name cable{number} type veth peer name eth0 netns {process.pid}")
    ip(f"link set cable{number} master switch up")
    step.wait()
    return process


def main(store):
    become_root_of(NEW_NETWORK)
    ip("link add name switch type bridge", "link set lo up")
    ip(f"addr add {SCHEDULER}/24 dev switch", "link set switch up")
    # One barrier outlives both starts: a second would reuse the memory that a node still waits on.
    step = FORK.Barrier(2)
    nodes = [start_node(number, step) for number in (2, 3)]  # Before this process has threads.
    try:
        run_and_cut(store)
    finally:
        for node in nodes:
            node.kill()


def run_and_cut(store):
    study, options = Toy({"": 150}, pause=0.03), {"host": SCHEDULER, "dashboard_address": None}
    with (
        LocalCluster(n_workers=0, scheduler_port=8786, **options),
        connect(f"{SCHEDULER}:8786") as client,
    ):
        client.wait_for_workers(2, timeout=120)
        running = study.start(store)
        until(lambda: running.progress.done)
        ip("link set cable2 down")
        assert_right(running.result(), study)
        assert len(client.nthreads()) == 1
    assert not verify(store).damaged

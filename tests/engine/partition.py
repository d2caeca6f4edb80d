"""Run inside a network namespace of its own: cut one of two workers off in the middle of a study.

The worker that is cut off still sees the store, so its tasks go on writing beside their reruns.
"""

import os
import subprocess
import sys

from distributed import LocalCluster

from metadask.engine import connect
from metadask.store import verify
from tests.engine.processes import Processes, until
from tests.engine.toy import Toy, assert_right

SCHEDULER = "10.77.0.1"


def ip(command, *prefix):
    subprocess.run([*prefix, "ip", *command.split()], check=True)


def start_node(processes, number):
    """A namespace joined to the bridge. Returns the prefix that runs a command in it."""
    holder = processes.start("unshare", "--net", "sleep", "600")
    until(lambda: os.readlink(f"/proc/{holder.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
    inside = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
    ip(f"link add name cable{number} type veth peer name eth0 netns {holder.pid}")
    ip(f"link set cable{number} master switch up")
    for command in ("link set lo up", f"addr add 10.77.0.{number}/24 dev eth0", "link set eth0 up"):
        ip(command, *inside)
    return inside


def main(store):
    ip("link add name switch type bridge")
    for command in ("link set lo up", f"addr add {SCHEDULER}/24 dev switch", "link set switch up"):
        ip(command)
    scheduler = LocalCluster(
        n_workers=0, host=SCHEDULER, scheduler_port=8786, dashboard_address=None
    )
    with scheduler, Processes() as processes:
        for number in (2, 3):
            options = ["--host", f"10.77.0.{number}", "--no-nanny", "--no-dashboard"]
            inside = start_node(processes, number)
            worker = [sys.executable, "-m", "distributed.cli.dask_worker", "--nthreads", 1]
            processes.start(*inside, *worker, f"{SCHEDULER}:8786", *options)
        study = Toy({"": 150}, pause=0.03)
        with connect(f"{SCHEDULER}:8786") as client:
            client.wait_for_workers(2)
            running = study.start(store)
            until(lambda: running.progress.done)
            ip("link set cable2 down")
            assert_right(running.result(), study)
            assert len(client.nthreads()) == 1
    assert not verify(store).damaged


if __name__ == "__main__":
    main(sys.argv[1])

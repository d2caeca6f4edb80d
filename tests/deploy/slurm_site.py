"""Run as root in a network namespace of its own: the launcher on a real SLURM of one node.

The node holds one job at a time, so another always waits. The first job retires, the second is
cancelled as pre-emption would end it, and the third finishes the study.
"""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from sklearn.neighbors import NearestCentroid

from metadask import MetadaskError
from metadask.store import read_status
from tests.engine.processes import ROOT, Processes, until

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={site}/munge.socket
StateSaveLocation={site}
SlurmdSpoolDir={site}
SlurmctldPidFile={site}/slurmctld.pid
SlurmdPidFile={site}/slurmd.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=short Nodes=ALL Default=YES
"""


class SlowAtFirst(NearestCentroid):
    """Keeps a study going for several jobs without using the processor."""

    def __init__(self, until_file=""):
        super().__init__()
        self.until_file = until_file

    def fit(self, X, y):
        time.sleep(0 if Path(self.until_file).exists() else 0.1)
        return super().fit(X, y)


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def start_slurm(processes, site):
    # SLURM's look-ups, even of 127.0.0.1, fail on a host that has no other address.
    for command in ("link set lo up", "addr add 10.77.0.1/24 dev lo"):
        subprocess.run(["ip", *command.split()], check=True)
    host = socket.gethostname().split(".")[0]
    (site / "slurm.conf").write_text(SETTINGS.format(host=host, site=site))
    os.environ["SLURM_CONF"] = str(site / "slurm.conf")
    subprocess.run(["mungekey", f"--keyfile={site}/munge.key-file"], check=True)
    files = [f"--{name}={site}/munge.{name}" for name in ("socket", "key-file", "pid-file")]
    processes.start("munged", "--foreground", "--force", f"--seed-file={site}/munge.seed", *files)
    until((site / "munge.socket").exists)
    processes.start("slurmctld", "-D")
    processes.start("slurmd", "-D")
    until(lambda: output("sinfo", "--noheader", "--format=%T") == "idle")


def cells_done(store):
    try:
        return read_status(store)["cells"].get("ok", 0)
    except MetadaskError:
        return 0


def jobs():
    """The state of each job in the queue, by id."""
    lines = output("squeue", "--noheader", "--format=%i %T").splitlines()
    return {int(job): state for job, state in map(str.split, lines)}


def main(site, store, *arguments):
    def reach(states):
        until(lambda: jobs() == states or launcher.poll() is not None, seconds=480, every=1)
        assert jobs() == states

    def see_progress():
        before = cells_done(store)
        until(lambda: cells_done(store) > before, seconds=240, every=3)

    with Processes() as processes:
        start_slurm(processes, Path(site))
        launcher = processes.start(sys.executable, ROOT / "deploy/slurm.py", *arguments)
        try:
            reach({1: "RUNNING", 2: "PENDING"})
            see_progress()
            reach({2: "RUNNING", 3: "PENDING"})
            see_progress()
            subprocess.run(["scancel", "2"], check=True)
            reach({3: "RUNNING", 4: "PENDING"})
            Path(site, "hurry").touch()
            assert launcher.wait() == 0
            until(lambda: not jobs(), every=1)
        finally:  # Jobs are no children of the daemon, and would outlive it.
            processes.kill(launcher)
            output("scancel", "--name=metadask")
            until(lambda: not jobs(), every=1)


if __name__ == "__main__":
    main(*sys.argv[1:])

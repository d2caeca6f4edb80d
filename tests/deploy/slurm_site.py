"""Run as root in a network namespace of its own: the launcher on a real SLURM of one node.

The first job is cancelled in the middle of the study, as a time limit or pre-emption would end it.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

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
NodeName={host} NodeAddr=127.0.0.1 CPUs=1 RealMemory=4096
PartitionName=short Nodes=ALL Default=YES
"""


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


def main(site, store, *arguments):
    with Processes() as processes:
        start_slurm(processes, Path(site))
        launcher = processes.start(sys.executable, ROOT / "deploy/slurm.py", *arguments)
        until(lambda: cells_done(store) or launcher.poll() is not None)
        first = output("squeue", "--noheader", "--states=running", "--format=%i")
        subprocess.run(["scancel", first], check=True)
        assert launcher.wait() == 0
        until(lambda: not output("squeue", "--noheader"))


if __name__ == "__main__":
    main(*sys.argv[1:])

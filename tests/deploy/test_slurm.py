"""The SLURM launcher, with several cores a job, on a stand-in for the queue and on SLURM itself."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import xarray as xr
from click.testing import CliRunner

from deploy import slurm
from metadask.cli.study_file import read_study
from metadask.store import open_results
from tests.deploy.paced import Paced
from tests.deploy.slurm_site import cells_done
from tests.engine.processes import Processes, can_run, exit_code, until
from tests.engine.toy import assert_right, fill

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="loopback has another name")

STUDY = 'universe = "gaussian-banana"\nclassifiers = ["nearest_mean"]\nn_datasets = 4\n'
HURRIED = {"_TICK_SECONDS": 0.1, "_GRACE_SECONDS": 0.5, "_QUEUE_SECONDS": 0.2}
PACED = Paced({"": 600}, models=("a",))


class Queue:
    """Stand-ins for SLURM's commands. A job waits until the test starts it."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("submitted", "queued", "cancelled"):
            (folder / name).mkdir(parents=True)
        take = 'n=$(($(ls submitted | wc -l) + 1)); cp "$1" queued/$n; cp "$1" submitted/$n'
        self.define("sbatch", f'{take}; echo "Submitted batch job $n"')
        self.define("scancel", 'touch "cancelled/$1"; rm -f "queued/$1"')
        self.define("squeue", "printf . >>looks; ls queued | sed 's/$/ Priority/'")
        (folder / "looks").touch()

    def define(self, command, body):
        (self.folder / command).write_text(f'#!/bin/sh\ncd "{self.folder}"\n{body}\n')
        (self.folder / command).chmod(0o755)

    def jobs(self, state):
        return sorted(int(path.name) for path in (self.folder / state).iterdir())

    def pass_time(self):
        """Until the launcher has had several graces' time to do harm."""
        enough = (self.folder / "looks").stat().st_size + 8
        until(lambda: (self.folder / "looks").stat().st_size > enough)

    def start(self, job, processes, pause=0):
        """The script's workers under the names that Dask gives them, without their nannies."""
        line = (self.folder / f"submitted/{job}").read_text().splitlines()[-1]
        name, workers = re.search(r"--name (\S+).*--nworkers (\d+)", line).groups()
        command = ["dask", "worker", *shlex.split(line)[3:], "--nworkers=1", "--no-nanny"]
        return [
            processes.program(*command, f"--name={name}-{number}", env={"PAUSE": str(pause)})
            for number in range(int(workers))
        ]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.zarr"


@pytest.fixture
def arguments(tmp_path, store):
    (tmp_path / "study.toml").write_text(STUDY)
    places = ["--store", store, "--logs", tmp_path, "--scratch", tmp_path, "--interface", "lo"]
    return [str(word) for word in (tmp_path / "study.toml", *places, "--jobs", 2, "--cores", 2)]


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/queue:{os.environ['PATH']}")
    return Queue(tmp_path / "queue")


def launch(processes, arguments):
    def launcher():
        vars(slurm).update(HURRIED, read_study=lambda _: PACED)
        slurm.main(arguments)

    return processes.fork(launcher)


@pytest.fixture
def invoke(arguments, monkeypatch):
    """Launch in this process, for runs in which no worker starts."""
    changes = {**HURRIED, "read_study": lambda _: PACED, "_interrupt_on_signals": lambda: None}
    for name, value in changes.items():
        monkeypatch.setattr(slurm, name, value)
    return lambda *options: CliRunner().invoke(slurm.main, [*arguments, *options])


def test_the_job_script(invoke):
    options = ["--cores", "8", "--memory", "16GiB", "--minutes", "100", "--queue", "short"]
    script = invoke(*options, "--print-script").stdout
    for directive in ("--cpus-per-task=8", "--mem=16G", "-t 01:40:00", "-p short"):
        assert f"#SBATCH {directive}\n" in script
    for part in ("tls://", "--nthreads 1", "--nworkers 8", "--lifetime=5400s", "stagger=240s"):
        assert part in script
    assert "--memory-limit 1.80GiB" in script
    assert "--dashboard-address=127.0.0.1:0" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)


def test_jobs_wait_unharmed_and_ended_ones_are_replaced(arguments, queue, store):
    with Processes() as processes:
        launcher = launch(processes, arguments)
        queue.pass_time()
        assert queue.jobs("submitted") == queue.jobs("queued") == [1, 2]

        first, last = queue.start(1, processes, pause=0.5)
        until(lambda: cells_done(store), every=0.5)
        first.terminate()
        queue.pass_time()
        assert queue.jobs("queued") == [1, 2]
        last.terminate()
        until(lambda: queue.jobs("queued") == [2, 3])

        (queue.folder / "queued/2").unlink()  # An administrator cancels it.
        until(lambda: queue.jobs("queued") == [3, 4])

        queue.start(3, processes)
        assert exit_code(launcher) == 0
    assert queue.jobs("submitted") == [1, 2, 3, 4]
    assert queue.jobs("queued") == []
    assert_right(open_results(store), PACED)


def test_a_limit_and_a_silent_queue_are_borne_and_a_kill_cancels_the_jobs(arguments, queue):
    only_one = '[ -e queued/1 ] && { printf . >>looks; exit 1; }; cp "$1" queued/1; echo 1'
    queue.define("sbatch", only_one)
    queue.define("squeue", "exit 1")
    with Processes() as processes:
        launcher = launch(processes, arguments)
        queue.pass_time()
        assert queue.jobs("queued") == [1]
        launcher.terminate()
        assert exit_code(launcher) == 1
    assert queue.jobs("cancelled") == [1]


def test_jobs_that_never_bring_a_worker_end_the_run(invoke, queue):
    queue.define("squeue", "")
    assert "6 jobs in a row ended before a worker" in invoke().stderr
    assert len(queue.jobs("submitted")) == 6


def test_a_refused_job_is_explained_and_a_complete_study_needs_none(invoke, queue, store):
    queue.define("sbatch", "echo 'invalid partition specified' >&2; exit 1")
    assert "Error: sbatch did not take the job: invalid partition specified" in invoke().stderr
    fill(PACED, store)
    assert invoke().exit_code == 0


@pytest.mark.servers
def test_on_slurm_jobs_wait_retire_and_are_cancelled(arguments, store, run, tmp_path):
    needed = ("slurmctld", "slurmd", "sbatch", "munged", "ip")
    if missing := [program for program in needed if not shutil.which(program)]:
        pytest.fail(
            f"Not on PATH: {', '.join(missing)}. On Debian, run `apt-get install "
            "--no-install-recommends slurmctld slurmd slurm-client munge iproute2`.",
            pytrace=False,
        )
    if not can_run("unshare", "--net", "ip", "link"):
        pytest.fail("SLURM runs in a network namespace, which needs root.", pytrace=False)
    study = tmp_path / "study.toml"
    slow = f'{{name = "tests.deploy.slurm_site.SlowAtFirst", until_file = "{tmp_path}/hurry"}}'
    study.write_text(f'universe = "gaussian-banana"\nclassifiers = [{slow}]\nn_datasets = 300\n')
    site = ["unshare", "--net", sys.executable, "-m", "tests.deploy.slurm_site", tmp_path, store]
    with Processes() as processes:
        job = ["--memory", "4GiB", "--minutes", 5]
        assert processes.start(*site, *arguments, *job).wait(timeout=1500) == 0
    assert "worker-lifetime-reached" in (tmp_path / "metadask-1.err").read_text()
    assert not list(tmp_path.glob(".dask-jobqueue*")), "the temporary keys were left behind"
    xr.testing.assert_equal(open_results(store), run(read_study(study)))

"""Run a study on SLURM. Needs ``pip install 'metadask[slurm]'``.

    python deploy/slurm.py study.toml --store /scratch/study.zarr --jobs 20 --cores 16

Workers retire shortly before their job's time is up, and new jobs take over until the study is
done. If this launcher is stopped, the same command resumes.

It keeps ``--jobs`` jobs in the queue, or fewer when little work is left, and replaces any that
ends. The workers of a job share 90% of ``--memory`` evenly. While a job waits, it prints SLURM's
reason, and asks ``squeue`` at most every 30 seconds.

It stops if ``sbatch`` refuses the first job, and tries a later refusal again every 30 seconds. It
also stops, and names the logs, once three times ``--jobs`` jobs in a row have ended before a worker
connected. On Ctrl-C, SIGTERM or SIGHUP it cancels its jobs.
"""

import getpass
import math
import os
import signal
import subprocess
import time
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import click
from dask.utils import parse_bytes
from dask_jobqueue.slurm import SLURMCluster, SLURMJob, slurm_format_bytes_ceil
from distributed import Client

from metadask import MetadaskError
from metadask.cli.options import run_options
from metadask.cli.study_file import read_study
from metadask.engine import Run

_JOB_OPTIONS = ("cores", "memory", "minutes", "queue", "account", "interface", "scratch")
_LIFETIME, _STAGGER = 0.9, 0.04  # shares of the wall time
_WORKERS_MEMORY = 0.9  # the share of a job's memory; its other processes need the rest
_TICK_SECONDS = 1.0
_GRACE_SECONDS = 15.0  # A nanny may be starting its worker again.
_QUEUE_SECONDS = 30.0  # All users share SLURM's controller, so it is seldom asked.
_MOST_FAILED_ROUNDS = 3


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("study_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--store", required=True, help="A folder on a shared filesystem, or s3://...")
@click.option("--jobs", type=click.IntRange(min=1), default=10, help="The most jobs at once.")
@click.option("--cores", type=click.IntRange(min=1), default=16, help="Workers in each job.")
@click.option(
    "--memory", type=parse_bytes, metavar="SIZE", default="32GiB", help="Memory of each job."
)
@click.option("--minutes", type=click.IntRange(min=5), default=60, help="Wall time of each job.")
@click.option("--queue", help="The partition.")
@click.option("--account", help="The account to charge.")
@click.option("--interface", help="The network interface of all nodes, such as ib0.")
@click.option("--scratch", default="/tmp", help="A folder local to each node.")
@click.option(
    "--logs",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default="slurm-logs",
    help="A shared folder for the jobs' logs and the cluster's temporary keys.",
)
@click.option("--print-script", is_flag=True, help="Show the job script and submit nothing.")
@run_options
def main(
    study_file: Path, store: str, jobs: int, logs: Path, print_script: bool, **options: Any
) -> None:
    job = {name: options.pop(name) for name in _JOB_OPTIONS}
    try:
        study = read_study(study_file)
        logs.mkdir(parents=True, exist_ok=True)
        with _cluster(logs, **job) as cluster:
            if print_script:
                click.echo(cluster.job_script())
                return
            _interrupt_on_signals()
            with Client(cluster) as client, closing(JobPool(cluster, jobs)) as pool:
                pool.serve(study.start(store, client, progress=True, **options))
    except MetadaskError as error:
        raise click.ClickException(str(error)) from error


class JobPool:
    """Keeps enough jobs in the queue for a run.

    Dask's `adapt` counts workers, not jobs. With several in a job it cancels the jobs that wait,
    and never replaces one that has ended.
    """

    def __init__(self, cluster: SLURMCluster, most: int) -> None:
        self._cluster, self._most = cluster, most
        self._settings = cluster.new_spec["options"]
        self._jobs: dict[str, SLURMJob] = {}
        self._last_useful: dict[str, float] = {}  # Only of jobs whose workers have come.
        self._numbers = count(1)
        self._next_look = self._next_submission = 0.0
        self._failed_starts = 0
        self._was_accepted = False
        self._said = ""

    def serve(self, running: Run) -> None:
        try:
            while not running.wait(_TICK_SECONDS):
                cells = running.progress.total - running.progress.done
                wanted = min(self._most, math.ceil(cells / self._settings["cores"]))
                self._end_spent(wanted)
                self._forget_vanished()
                self._submit(wanted)
            running.result()
        finally:
            running.cancel()

    def close(self) -> None:
        for name in list(self._jobs):
            self._end(name)

    def _end_spent(self, wanted: int) -> None:
        """End jobs that have lost all their workers, and idle ones that are no longer wanted."""
        now = time.monotonic()
        for worker in list(self._cluster.scheduler.workers.values()):
            name = str(worker.name).partition("-")[0]
            if name not in self._jobs:
                continue
            self._failed_starts = 0
            if worker.processing or len(self._jobs) <= wanted or name not in self._last_useful:
                self._last_useful[name] = now
        for name, then in list(self._last_useful.items()):
            if now - then > _GRACE_SECONDS:
                self._end(name)
                return  # One at a time, as the others may now be wanted.

    def _forget_vanished(self) -> None:
        """Only the queue knows of a job that was cancelled, or failed, before its workers came."""
        waiting = {name: job for name, job in self._jobs.items() if name not in self._last_useful}
        if not waiting or time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _QUEUE_SECONDS
        if (reasons := _queued_jobs()) is None:
            return
        for name in [name for name, job in waiting.items() if job.job_id not in reasons]:
            self._end(name)
            self._failed_starts += 1
        if self._failed_starts >= _MOST_FAILED_ROUNDS * self._most:
            raise MetadaskError(
                f"{self._failed_starts} jobs in a row ended before a worker reached the scheduler. "
                f"Read their logs in {self._settings['log_directory']}. Nodes need this Python "
                "environment and a route to this machine: see --interface."
            )
        counts = Counter(reasons.get(job.job_id) or "None" for job in waiting.values())
        if causes := [f"{n} for {reason}" for reason, n in counts.items() if reason != "None"]:
            self._say(f"Jobs waiting in the queue: {', '.join(causes)}.")

    def _submit(self, wanted: int) -> None:
        while len(self._jobs) < wanted and time.monotonic() >= self._next_submission:
            name = f"job{next(self._numbers)}"
            job = SLURMJob(self._cluster.scheduler_address, name=name, **self._settings)
            try:
                self._cluster.sync(job.start)
            except (OSError, RuntimeError) as error:
                cause = str(error).rpartition("stderr:")[2].strip()
                if not self._was_accepted:
                    raise MetadaskError(f"sbatch did not take the job: {cause}") from error
                # A limit on each user's jobs, or a controller that is down for a while.
                self._say(f"sbatch did not take another job, and will be asked again: {cause}")
                self._next_submission = time.monotonic() + _QUEUE_SECONDS
            else:
                self._jobs[name], self._was_accepted = job, True

    def _end(self, name: str) -> None:
        self._cluster.sync(self._jobs[name].close)
        del self._jobs[name]
        self._last_useful.pop(name, None)

    def _say(self, news: str) -> None:
        if news != self._said:
            click.echo(f"\n{news}", err=True)
        self._said = news


def _queued_jobs() -> dict[str, str] | None:
    """This user's jobs by id, each with its reason to wait. None if the queue does not answer."""
    command = ["squeue", "--noheader", "--all", f"--user={getpass.getuser()}", "--format=%i %r"]
    unfiltered = {name: text for name, text in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        listing = subprocess.check_output(command, env=unfiltered, text=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return None
    return dict(line.strip().partition(" ")[::2] for line in listing.splitlines())


def _interrupt_on_signals() -> None:
    """A `kill` or a lost login should cancel the jobs as Ctrl-C does, unless under `nohup`."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # dask-jobqueue's exits with status 0.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _cluster(
    logs: Path, *, cores: int, memory: int, minutes: int, scratch: str, **job: Any
) -> SLURMCluster:
    seconds = 60 * minutes
    return SLURMCluster(
        job_name="metadask",
        cores=cores,
        processes=cores,
        memory=int(_WORKERS_MEMORY * memory),
        job_mem=slurm_format_bytes_ceil(memory),
        walltime=f"{minutes // 60:02}:{minutes % 60:02}:00",
        worker_extra_args=[
            f"--lifetime={_LIFETIME * seconds:.0f}s",
            f"--lifetime-stagger={_STAGGER * seconds:.0f}s",
            "--dashboard-address=127.0.0.1:0",  # TLS does not cover a worker's own web pages.
        ],
        # Under Dask, glibc would page in every large temporary array anew.
        job_script_prologue=["export MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TOP_PAD_=67108864"],
        local_directory=scratch,
        log_directory=str(logs),
        # Other users share these nodes, and whoever reaches a plain scheduler can run code as you.
        security=True,
        shared_temp_directory=str(logs),
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
        **job,
    )


if __name__ == "__main__":
    main()

"""Run a study on SLURM. Needs ``pip install 'metadask[slurm]'``.

    python deploy/slurm.py study.toml --store /scratch/study.zarr --jobs 20 --cores 16

Workers retire shortly before their job's time is up, and new jobs take over until the study is
done. If this launcher is stopped, the same command resumes.
"""

from pathlib import Path
from typing import Any

import click
from dask_jobqueue import SLURMCluster
from distributed import Client

from metadask import MetadaskError
from metadask.cli.options import run_options
from metadask.cli.study_file import read_study

_JOB_OPTIONS = ("cores", "memory", "minutes", "queue", "account", "interface", "scratch")
_LIFETIME, _STAGGER = 0.9, 0.04  # shares of the wall time


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("study_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--store", required=True, help="A folder on a shared filesystem, or s3://...")
@click.option("--jobs", type=click.IntRange(min=1), default=10, help="The most jobs at once.")
@click.option("--cores", type=click.IntRange(min=1), default=16, help="Workers in each job.")
@click.option("--memory", default="32GiB", help="Memory of each job.")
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
            cluster.adapt(minimum_jobs=0, maximum_jobs=jobs)
            with Client(cluster) as client:
                study.run(store, client, progress=True, **options)
    except MetadaskError as error:
        raise click.ClickException(str(error)) from error


def _cluster(logs: Path, *, cores: int, minutes: int, scratch: str, **job: Any) -> SLURMCluster:
    seconds = 60 * minutes
    return SLURMCluster(
        job_name="metadask",
        cores=cores,
        processes=cores,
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

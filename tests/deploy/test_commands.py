"""The commands in the files, as local processes. Only hosts, ports and mount points are changed."""

import re
import shutil
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
import xarray as xr
from click.testing import CliRunner

from deploy import slurm
from metadask import connect
from metadask.cli.study_file import read_study
from metadask.store import open_results, read_status
from tests.deploy.test_files import DEPLOY, documents
from tests.engine.processes import Processes, can_run, exit_code, free_port, is_listening, until
from tests.engine.toy import Toy, assert_right

STUDY = 'universe = "gaussian-banana"\nclassifiers = ["nearest_mean"]\nn_datasets = 4\n'


@pytest.fixture
def processes():
    with Processes() as processes:
        yield processes


def on_loopback(command, dashboard=0):
    return [*command, "--host", "127.0.0.1", "--dashboard-address", f"127.0.0.1:{dashboard}"]


def fetch(port, path):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}") as reply:
        return reply.read()


def container(part):
    (only,) = part["spec"]["containers"]
    return only


def test_compose_with_tls(processes, tmp_path):
    if not can_run("openssl", "version"):
        pytest.skip("needs openssl")
    subprocess.run([DEPLOY / "make-certificates.sh", tmp_path / "tls"], check=True)
    services = documents("compose.yaml")[0]["services"]
    port = free_port()
    settings = {
        name: value.replace("/tls/", f"{tmp_path}/tls/").replace(
            "scheduler:8786", f"127.0.0.1:{port}"
        )
        for name, value in documents("compose.tls.yaml")[0]["x-tls"]["environment"].items()
    }
    processes.program(*on_loopback(services["scheduler"]["command"]), "--port", port, env=settings)
    processes.program(*on_loopback(services["worker"]["command"]), env=settings)

    def notebook():
        with connect() as client:
            assert_right(Toy().run(tmp_path / "study.zarr"), Toy())
            assert all(address.startswith("tls://") for address in client.nthreads())

    assert exit_code(processes.fork(notebook, env=settings)) == 0


def test_composes_jupyter_serves_only_those_with_its_token(processes, tmp_path):
    port = free_port()
    local = {"0.0.0.0": "127.0.0.1", "8888": port}
    words = documents("compose.yaml")[0]["services"]["jupyter"]["command"]
    command = [local.get(word, word) for word in words]
    jupyter = processes.start(
        *command, "--allow-root", env={"HOME": str(tmp_path)}, cwd=tmp_path, stderr=subprocess.PIPE
    )
    token = next(filter(None, map(re.compile(r"token=(\w+)").search, jupyter.stderr)))[1]
    until(lambda: is_listening(port))
    assert b'"python3"' in fetch(port, f"/api/kernelspecs?token={token}")
    with pytest.raises(HTTPError, match="403"):
        fetch(port, "/api/kernelspecs")


def test_the_kubernetes_job(processes, tmp_path):
    study, job = documents("kubernetes/job.yaml")
    cluster = job["spec"]["cluster"]["spec"]
    (standing,) = documents("kubernetes/cluster.yaml")
    for role in ("scheduler", "worker"):
        assert container(standing["spec"][role]) == container(cluster[role])
    (tmp_path / "study.toml").write_text(study["data"]["study.toml"])
    port, dashboard = free_port(), free_port()
    injected = {"DASK_SCHEDULER_ADDRESS": f"tcp://127.0.0.1:{port}"}

    def command(part):
        words = (word.replace("$(DASK_WORKER_NAME)", "w0") for word in container(part)["args"])
        return [re.sub("^/(study|data)/", f"{tmp_path}/", word) for word in words]

    processes.program(*on_loopback(command(cluster["scheduler"]), dashboard), "--port", port)
    processes.program(*on_loopback(command(cluster["worker"])), env=injected)
    assert exit_code(processes.program(*command(job["spec"]["job"]), env=injected)) == 0
    assert read_status(tmp_path / "study.zarr")["cells"]["ok"] >= 800
    probe = container(cluster["scheduler"])["readinessProbe"]["httpGet"]["path"]
    assert fetch(dashboard, probe) == b"ok"


@pytest.fixture
def slurm_arguments(tmp_path):
    if sys.platform != "linux":
        pytest.skip("the loopback interface has another name")
    (tmp_path / "study.toml").write_text(STUDY)
    places = ["--store", tmp_path / "study.zarr", "--logs", tmp_path, "--scratch", tmp_path]
    return [str(word) for word in (tmp_path / "study.toml", *places, "--interface", "lo")]


def test_the_slurm_script(slurm_arguments):
    options = ["--cores", "8", "--memory", "16GiB", "--minutes", "100", "--queue", "short"]
    script = CliRunner().invoke(slurm.main, [*slurm_arguments, *options, "--print-script"]).stdout
    for directive in ("--cpus-per-task=8", "--mem=16G", "-t 01:40:00", "-p short"):
        assert f"#SBATCH {directive}\n" in script
    for part in ("tls://", "--nthreads 1", "--nworkers 8", "--lifetime=5400s", "stagger=240s"):
        assert part in script
    assert "--dashboard-address=127.0.0.1:0" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)


def test_the_slurm_launcher_with_a_stand_in_for_sbatch(slurm_arguments, processes, tmp_path):
    job, log = f"{tmp_path}/job.$$", f"{tmp_path}/log.$$"
    edit = "s|^/.*dask_worker|exec &|"
    stand_ins = {
        "sbatch": f'sed "{edit}" "$1" >{job}; bash {job} >{log} 2>&1 & echo $!',
        "scancel": 'kill "$1"',
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    command = [sys.executable, DEPLOY / "slurm.py", *slurm_arguments, "--jobs", 1, "--cores", 1]
    launcher = processes.start(*command, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert launcher.wait(timeout=480) == 0
    assert read_status(tmp_path / "study.zarr")["complete"]
    assert not list(tmp_path.glob(".dask-jobqueue*")), "the temporary keys were left behind"


def test_the_launcher_on_slurm_with_a_cancelled_job(slurm_arguments, processes, client, tmp_path):
    if not shutil.which("slurmd") or not can_run("unshare", "--net", "ip", "link"):
        pytest.skip("needs SLURM, and root for a network namespace")
    study, store = tmp_path / "study.toml", tmp_path / "study.zarr"
    study.write_text(STUDY.replace("n_datasets = 4", "n_datasets = 8000"))
    site = ["unshare", "--net", sys.executable, "-m", "tests.deploy.slurm_site", tmp_path, store]
    job = ["--jobs", 1, "--cores", 1, "--memory", "2GiB"]
    assert processes.start(*site, *slurm_arguments, *job).wait(timeout=480) == 0
    assert (tmp_path / "metadask-2.err").exists(), "the first job finished the study"
    undisturbed = read_study(study).run(tmp_path / "undisturbed.zarr", client)
    xr.testing.assert_equal(open_results(store), undisturbed)

"""The commands in the files, as local processes. Only hosts, ports and mount points are changed."""

import re
import subprocess
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from metadask import connect
from metadask.store import read_status
from tests.deploy.test_files import DEPLOY, documents
from tests.engine.processes import Processes, can_run, exit_code, free_port, is_listening, until
from tests.engine.toy import Toy, assert_right

# A nanny's worker is spared the imports.
FORKING = {"DASK_DISTRIBUTED__WORKER__MULTIPROCESSING_METHOD": "fork"}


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
    services, (tls,) = documents("compose.yaml")[0]["services"], documents("compose.tls.yaml")
    mounts = {
        secret["target"]: tmp_path / tls["secrets"][secret["source"]]["file"]
        for secret in tls["x-tls"]["secrets"]
    }
    for file in mounts.values():  # Any user in a container may read it, and no other on the host.
        assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o644, 0o700)
    port = free_port()
    settings = {
        name: str(mounts.get(value, value)).replace("scheduler:8786", f"127.0.0.1:{port}")
        for name, value in tls["x-tls"]["environment"].items()
    }
    processes.program(*on_loopback(services["scheduler"]["command"]), "--port", port, env=settings)
    processes.program(*on_loopback(services["worker"]["command"]), env=settings | FORKING)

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
    processes.program(*on_loopback(command(cluster["worker"])), env=injected | FORKING)
    assert exit_code(processes.program(*command(job["spec"]["job"]), env=injected)) == 0
    assert read_status(tmp_path / "study.zarr")["cells"]["ok"] >= 800
    probe = container(cluster["scheduler"])["readinessProbe"]["httpGet"]["path"]
    assert fetch(dashboard, probe) == b"ok"

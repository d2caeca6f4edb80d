"""S3 servers on loopback. Each gives its port while it runs."""

import json
import logging
import shutil
import subprocess
import threading
from contextlib import contextmanager

import psutil
import pytest

from tests.engine.processes import Processes, free_port, is_listening, until

KEY, SECRET = "dummy-key", "dummy-secret-of-this-test"


@contextmanager
def moto(folder):
    # Only its S3 service, which spares every request the search for a service.
    from moto.moto_server.werkzeug_app import create_backend_app
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, create_backend_app("s3"), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server.port
    server.shutdown()


@contextmanager
def seaweedfs(folder):
    if not shutil.which("weed"):
        pytest.fail(
            "SeaweedFS's `weed` is not on PATH. Install it with "
            "`micromamba create -p FOLDER -c conda-forge seaweedfs`, and add FOLDER/bin to PATH.",
            pytrace=False,
        )
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    user = {"name": "test", "credentials": credentials, "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    roles = ("master", "volume", "filer", "s3")
    settings = {
        **{f"{role}.port{kind}": free_port() for role in roles for kind in ("", ".grpc")},
        **{f"{role}.localSocket": f"{role}.socket" for role in ("filer", "s3")},
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
        "s3.port.iceberg": 0,
        "s3.config": "s3.json",
        "dir": folder,
    }
    flags = [f"-{name}={value}" for name, value in settings.items()]
    with Processes() as processes, (folder / "log").open("w") as log:
        output = {"stdout": log, "stderr": subprocess.STDOUT}
        server = processes.start("weed", "server", "-s3", *flags, cwd=folder, **output)
        until(lambda: is_listening(settings["s3.port"]))
        assert {s.laddr.ip for s in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}
        yield settings["s3.port"]

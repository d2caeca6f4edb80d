"""Real processes for tests, which are ended by their own ids."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def environment(**more):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT), **more}


class Processes:
    def __init__(self):
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            self.kill(process)

    def start(self, *command, env=None, **options):
        process = subprocess.Popen(
            list(map(str, command)), env=environment(**env or {}), text=True, **options
        )
        self._started.append(process)
        return process

    def python(self, code, **options):
        return self.start(sys.executable, "-c", code, **options)

    def scheduler(self):
        port = free_port()
        process = self.start("dask", "scheduler", "--no-dashboard", "--port", port, *LOOPBACK)
        return process, f"tcp://127.0.0.1:{port}"

    def worker(self, address, *prefix):
        options = ["--nthreads", 1, "--no-nanny", "--no-dashboard", *LOOPBACK]
        return self.start(*prefix, "dask", "worker", address, *options)

    def kill(self, process):
        if process.poll() is None:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        with process:  # Closes its pipes and waits.
            pass


def can_run(*command):
    with suppress(FileNotFoundError):
        return subprocess.run(command, capture_output=True).returncode == 0
    return False

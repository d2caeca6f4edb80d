"""Real processes for tests, which are ended by their own ids."""

import ctypes
import multiprocessing
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from multiprocessing import forkserver
from pathlib import Path

import cloudpickle
import dask
import psutil

ROOT = Path(__file__).parents[2]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
NEW_MOUNTS, NEW_NETWORK, _NEW_USER = 0x20000, 0x40000000, 0x10000000


def until(condition, seconds=120, every=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(every)
        every = min(1.3 * every, 0.5)  # Asking can cost more than what is waited for.
    return found


class Gate:
    """Holds up whoever waits, in any process, until it is opened."""

    def __init__(self, file):
        self._file = file

    def open(self):
        self._file.touch()

    def wait(self):
        until(self._file.exists, seconds=600)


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


@cache
def fork_server():
    """The name of a way to start processes that spares each some seconds of imports."""
    commands = [plugin.module for plugin in entry_points(group="dask_cli")]
    forkserver.set_forkserver_preload(["pytest", "metadask.engine", *commands])
    forkserver.ensure_running()
    return "forkserver"


def _call(pickled, env):
    os.environ.clear()
    os.environ.update(env)
    dask.config.refresh()
    cloudpickle.loads(pickled)()


def run_program(*command):
    """What an installed program, such as `dask`, does with these arguments."""
    sys.argv = list(map(str, command))
    (program,) = entry_points(group="console_scripts", name=command[0])
    sys.exit(program.load()())


def exit_code(forked):
    forked.join(480)
    return forked.exitcode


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

    def fork(self, function, env=None):
        """Call a function in a process of its own, which has made the common imports already."""
        arguments = cloudpickle.dumps(function), environment(**env or {})
        process = multiprocessing.get_context(fork_server()).Process(target=_call, args=arguments)
        process.start()
        self._started.append(process)
        return process

    def program(self, *command, env=None):
        return self.fork(lambda: run_program(*command), env)

    def scheduler(self):
        port = free_port()
        process = self.program("dask", "scheduler", "--no-dashboard", "--port", port, *LOOPBACK)
        return process, f"tcp://127.0.0.1:{port}"

    def worker(self, address):
        options = ["--nthreads", 1, "--no-nanny", "--no-dashboard", *LOOPBACK]
        return self.program("dask", "worker", address, *options)

    def kill(self, process):
        is_forked = not isinstance(process, subprocess.Popen)
        if process.is_alive() if is_forked else process.poll() is None:
            for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        if is_forked:
            process.join()
        else:
            with process:  # Closes its pipes and waits.
                pass


def become_root_of(namespaces):
    """Enter new namespaces, as `unshare -Ur` does. The process must have one thread."""
    user, group = os.getuid(), os.getgid()
    unshare(_NEW_USER | namespaces)
    for name, text in [
        ("setgroups", "deny"),
        ("uid_map", f"0 {user} 1"),
        ("gid_map", f"0 {group} 1"),
    ]:
        Path("/proc/self", name).write_text(text)


def unshare(namespaces):
    assert ctypes.CDLL(None).unshare(namespaces) == 0


def can_run(*command):
    with suppress(FileNotFoundError):
        return subprocess.run(command, capture_output=True).returncode == 0
    return False

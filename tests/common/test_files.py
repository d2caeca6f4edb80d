import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from metadask.cli.one_table import write_rows
from metadask.common.files import drafts
from metadask.common.model_files import save_arrays
from metadask.experiments import Setting

NOISE = np.random.default_rng(0).random(2000)


def write(path, text):
    with drafts() as draft:
        draft(path).write_text(text)


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize(
    "save",
    [
        lambda path: write_rows(pd.DataFrame({"x": NOISE}), path, False),
        lambda path: save_arrays(path, "model", {}, {"x": NOISE}),
        lambda path: Setting(path.parent).save(path.stem, Figure()),
    ],
)
def test_a_full_disk_leaves_the_earlier_file_and_no_other(save, tmp_path):
    (path := tmp_path / "out.png").write_text("earlier")
    with pytest.raises(OSError, match="too large"), full_disk():
        save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_no_file_appears_until_all_are_written(tmp_path):
    def write_two():
        with drafts() as draft:
            draft(tmp_path / "first").write_text("whole")
            draft(tmp_path / "no folder" / "second")

    with pytest.raises(FileNotFoundError, match="no folder/second'"):
        write_two()
    assert not list(tmp_path.iterdir())


def test_links_and_permissions_stay(tmp_path):
    real, link, plain = tmp_path / ("x" * 255), tmp_path / "link", tmp_path / "plain"
    link.symlink_to(real)
    write(link, "first")
    plain.touch()
    assert real.stat().st_mode == plain.stat().st_mode
    real.chmod(0o640)
    write(link, "second")
    assert (link.is_symlink(), real.read_text()) == (True, "second")
    assert real.stat().st_mode & 0o777 == 0o640


def test_the_ending_still_chooses_the_compression(tmp_path):
    write_rows(pd.DataFrame({"x": [1]}), tmp_path / "rows.csv.gz", False)
    assert (tmp_path / "rows.csv.gz").read_bytes()[:2] == b"\x1f\x8b"


def test_pipes_and_open_files_are_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as end:
        write(pipe, "through")
        assert end.read() == "through"
    code = "with drafts() as draft: draft('/dev/stdout').write_text('shown')"
    with (tmp_path / "log").open("w+") as log:
        imports = "from metadask.common.files import drafts\n"
        subprocess.run([sys.executable, "-c", imports + code], stdout=log, check=True)
        assert log.read() == "shown"


def test_write_protection_is_heeded_and_a_closed_folder_is_no_obstacle(tmp_path):
    (tmp_path / "protected").write_text("earlier")
    (tmp_path / "protected").chmod(0o444)
    (tmp_path / "open").write_text("earlier")
    tmp_path.chmod(0o555)
    code = """from metadask.common.files import drafts
for name in ("open", "protected"):
    with drafts() as draft: draft(name).write_text("later")
"""
    # Root passes over permissions, except in a namespace in which it is nobody.
    command = [*["unshare", "-U"] * (os.geteuid() == 0), sys.executable, "-c", code]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    tmp_path.chmod(0o755)
    if result.stderr.startswith("unshare"):
        pytest.skip("needs a user namespace")
    assert "PermissionError" in result.stderr
    assert [(tmp_path / name).read_text() for name in ("open", "protected")] == ["later", "earlier"]

import logging
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from types import FunctionType, ModuleType

import numba
import numpy as np
import pytest
from numba.extending import is_jitted

import metadask
from metadask.common.compiler import cache, frontend, progress
from metadask.common.jit import kernel


def index_and_slice(A, i, j, out):
    out[i, j] = A[i, j] + A[i][j] ** 2
    total = 0.0
    for k in range(i, j):
        total += max(k, 0.5) + min(k, j - 2)
    for value in A[i, j:]:
        total += value
    return A[i], A[i:j], A[:j], A[i, j:i], A[i:j].size, np.full(len(A[i:]), total)


def allocate(n):
    return np.zeros((2, n), np.int32), np.ones(n, np.bool_), np.full((n, 1), 7)


def double(x):
    return 2 * x


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "usual"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "usual"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "own"))
    progress._report_once.cache_clear()
    return tmp_path / "usual" / "metadask"


def test_indices_slices_and_ranges_mean_what_they_do_in_python(caplog):
    compiled, A = kernel(index_and_slice), np.arange(20.0).reshape(4, 5)
    references = sys.getrefcount(A)
    for i in range(-4, 4):
        for j in range(-5, 5):
            found, expected = np.zeros((2, 4, 5))
            np.testing.assert_equal(compiled(A, i, j, found), index_and_slice(A, i, j, expected))
            np.testing.assert_equal(found, expected)
    assert sys.getrefcount(A) == references
    assert "cannot use" not in caplog.text


def test_new_arrays_are_numpys_and_a_bad_shape_is_refused(caplog):
    compiled = kernel(allocate)
    for found, expected in zip(compiled(3), allocate(3), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
    with pytest.raises(ValueError, match="negative dimensions"):
        compiled(-1)
    assert "cannot use" not in caplog.text


def test_a_function_of_numbas_own_can_call_a_kernel():
    compiled = kernel(double)
    assert [compiled(1), numba.njit(lambda x: compiled(x) + 1)(2), compiled(3)] == [2, 5, 6]


def test_a_change_inside_numba_costs_only_the_cache(monkeypatch, caplog):
    monkeypatch.setattr(frontend, "compiler", None)
    assert kernel(double)(2.5) == 5.0
    monkeypatch.setitem(sys.modules, "metadask.common.compiler.dispatcher", None)
    assert kernel(double)(4) == 8
    assert caplog.text.count("cannot use its kernel cache") == 2


def test_a_cached_kernel_follows_an_edit_to_its_callee_in_another_file(tmp_path):
    header = "from metadask.common.jit import kernel\n"
    caller = "from callee import value\n@kernel\ndef twice():\n    return 2 * value()\n"
    (tmp_path / "caller.py").write_text(header + caller)
    program = "from caller import twice; print(twice(), len(twice.stats.cache_hits))"

    def run(value):
        (tmp_path / "callee.py").write_text(f"{header}@kernel\ndef value():\n    return {value}\n")
        return subprocess.check_output([sys.executable, "-Bc", program], cwd=tmp_path).split()

    assert [run(1), run(1), run(2)] == [[b"2", b"0"], [b"2", b"1"], [b"4", b"0"]]


@pytest.mark.parametrize(
    "make",
    [
        lambda value: (1, (2, value)),
        lambda value: np.insert(np.zeros(2000), 1000, value),
        lambda value: (np.array([value]),),
    ],
)
def test_a_kernel_is_named_after_the_tuples_and_arrays_that_it_imports(make):
    def digest(value):
        function = FunctionType((lambda: TABLE).__code__, {"TABLE": make(value)})  # noqa: F821
        return cache.kernel_digest(function)

    assert digest(1.0) == digest(1.0) != digest(1 + 1e-12)


def test_no_kernel_reaches_our_code_through_a_module_as_the_cache_would_miss_its_edits():
    package, reached = Path(metadask.__file__).parent, set()
    for path in package.rglob("*.py"):
        if "from metadask.common.jit import" in path.read_text(encoding="utf-8"):
            name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
            for each in filter(is_jitted, vars(import_module(name)).values()):
                values = map(each.py_func.__globals__.get, each.py_func.__code__.co_names)
                reached |= {value.__name__ for value in values if isinstance(value, ModuleType)}
    assert {"numpy"} <= reached <= {"numpy", "math"}


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:20], lambda old: old.replace(b"old", b"odd")]
)
def test_a_damaged_file_is_built_again(folder, damage):
    cache.cached(double, "a", lambda: "old")
    [file] = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [cache.cached(double, "a", lambda v=v: v) for v in ("new", "newer")] == ["new", "new"]


def test_a_read_only_cache_is_read_and_the_rest_goes_to_the_users_own(folder, monkeypatch):
    cache.cached(double, "a", lambda: "shared")
    monkeypatch.setattr(os, "access", lambda path, *_, **__: path != folder)  # root ignores modes
    assert cache.cached(double, "a", lambda: "again") == "shared"
    assert [cache.cached(double, "b", lambda v=v: v) for v in ("own", "again")] == ["own", "own"]
    assert len(list(folder.iterdir())) == 1


def test_with_no_folder_to_write_to_it_is_still_built(tmp_path):
    for name in ("usual", "own"):
        (tmp_path / name).touch()
    assert cache.cached(double, "a", lambda: "built") == "built"


def test_of_many_that_lack_a_kernel_one_builds_it():
    together, builders = threading.Barrier(4), []

    def build():
        builders.append(threading.get_ident())
        time.sleep(0.2)
        return builders[-1]

    def ask(_):
        together.wait()
        return cache.cached(double, "a", build)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == builders * 4


def test_progress_is_quiet_for_a_second_and_then_reports_every_five(monkeypatch, caplog):
    monkeypatch.setattr(progress, "monotonic", iter([0, 0.5, 2, 4, 8]).__next__)
    shown = progress.Progress()
    shown.start()
    with caplog.at_level(logging.WARNING):
        for _ in range(4):
            shown.count_kernel()
    assert len(caplog.messages) == 2
    assert caplog.messages[1] == "Compiled 4 kernels in 8 s ..."

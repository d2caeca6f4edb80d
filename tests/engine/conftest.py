import pytest

from tests.engine.processes import Gate, Processes


@pytest.fixture
def store(tmp_path):
    return tmp_path / "study.zarr"


@pytest.fixture
def processes():
    with Processes() as processes:
        yield processes


@pytest.fixture
def gate(tmp_path):
    yield (gate := Gate(tmp_path / "gate"))
    gate.open()


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    """For this process only. Workers, and clients in other processes, keep their own waits."""
    monkeypatch.setattr("metadask.engine.window._TICK_SECONDS", 0.2)
    monkeypatch.setattr("metadask.engine.work_queue._PROBE_SECONDS", 0.2)
    monkeypatch.setattr("metadask.store.store._WRITER_PATIENCE", 0.1)

import pytest

ISOLATES = "metadask.engine.sandbox.CAN_ISOLATE"


@pytest.fixture(scope="module", autouse=True)
def without_sandboxes():
    """A sandbox takes seconds to start and changes no value. Real workers still use them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ISOLATES, False)
        yield


@pytest.fixture
def with_sandboxes(monkeypatch):
    monkeypatch.setattr(ISOLATES, True)

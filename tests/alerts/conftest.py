import pytest

from tests.support.running import Installation


@pytest.fixture
def site(tmp_path, aws, receiver):
    return Installation(tmp_path, aws, receiver)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("reconciler.alerts.courier._PAUSES", (0.01, 0.01))

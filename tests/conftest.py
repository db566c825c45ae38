"""Keeps every test away from real accounts and from the developer's own settings."""

import gc
import os
import socket

import pytest

from tests.support import builders, cli
from tests.support.receiver import Receiver
from tests.support.replay import Replay
from tests.support.site import Site

pytest_plugins = ["tests.support.postgres"]


@pytest.fixture(scope="session")
def closed_url():
    """A loopback address that refuses connections: bound, so that nothing else takes it, but never listening."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory, closed_url):
    gc.set_threshold(300_000)  # `main` raises it, and garbage from many tests would then stall one for seconds
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setattr("reconciler.util.logs._secrets", ())  # one test's secret is a plain word of another
    for name in list(os.environ):
        if name.startswith(("AWS_", "TF_", "RECONCILER_")) or name == "FORCE_COLOR":
            monkeypatch.delenv(name)
    settings = {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": closed_url,
        "AWS_CONFIG_FILE": home / "aws-config",
        "AWS_SHARED_CREDENTIALS_FILE": home / "aws-credentials",
        "AWS_MAX_ATTEMPTS": 1,
        "BOTO_CONFIG": home / "boto",
        "CHECKPOINT_DISABLE": 1,
        "XDG_STATE_HOME": home / "state",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))


@pytest.fixture
def aws(isolated, monkeypatch):
    """An empty account that every AWS client, in this process or a child, talks to."""
    with Replay() as replay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", replay.url)
        yield replay


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture
def site(tmp_path, aws, receiver, monkeypatch):
    monkeypatch.setattr("reconciler.alerts.sink_worker._PAUSES", (0.01, 0.01))
    # On a busy machine, a read that takes a few seconds would split one cycle's targets into groups.
    monkeypatch.setattr("reconciler.cycle.context.PAUSE_SECONDS", 60)
    site = Site(tmp_path, aws, receiver)
    yield site
    for daemon in site.daemons:
        daemon.kill()


@pytest.fixture
def check(aws, tmp_path):
    """Check a state against the `aws` fixture. `live`, when given, is all that the default region holds."""

    def run(document, *args, live=None, backup=None):
        if live is not None:
            aws.put(*live)
        return cli.check(builders.write(tmp_path, document, backup), *args)

    return run


@pytest.fixture
def stale(aws, tmp_path):
    """The path of a state whose instance has restarted, leaving one output and one DNS record behind."""
    aws.put(builders.live_instance("web", builders.NEW))
    web = builders.instance("web", builders.OLD)
    api = builders.record("api", builders.OLD, depends=["aws_instance.web"])
    return builders.write(tmp_path, builders.state(web, api, outputs={"ip": builders.OLD}))

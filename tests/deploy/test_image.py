"""The Dockerfile's own steps, and then its entry point, as its user and with only its volumes writable."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.deploy.image import Image
from tests.deploy.releases import Releases
from tests.support.daemon import eventually
from tests.support.incidents import Incident
from tests.support.running import free_port

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("image")]


@pytest.fixture(scope="module")
def image():
    # Not under pytest's own folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="image-") as folder, Releases() as mirror:
        Path(folder).chmod(0o755)
        mirror.publish("opentofu", "1.11.5")
        yield Image(Path(folder), TOOLS="opentofu@1.11.5", TOOLS_MIRROR=mirror.url)


def test_the_chosen_tool_is_on_the_path(image):
    assert image.execute("tofu").stdout == "opentofu 1.11.5\n"


def test_it_can_use_postgresql_and_holds_no_test_tools(image):
    script = "import psycopg, importlib.util as u; print([u.find_spec(name) for name in ('pytest', 'moto', 'pip')])"

    assert image.execute("python", "-c", script).stdout == "[None, None, None]\n"


def test_its_user_can_write_only_to_the_volumes(image):
    writable = image.execute("find", image.root, "-writable", "-prune").stdout.split()

    assert sorted(map(Path, writable)) == sorted(image.volumes)


def test_the_entry_point_alerts_is_healthy_and_stops_cleanly(image, aws, receiver):
    mount = image.folder / "mount"
    mount.mkdir()
    settings = {name: value for name, value in os.environ.items() if name.startswith("AWS_") and "FILE" not in name}
    settings |= {
        "RECONCILER_STATE": str(Incident("eip-attached").stage(mount, aws)),
        "RECONCILER_WEBHOOK_URL": receiver.url,
        "RECONCILER_CONFIRM_AFTER": "0s",
        "RECONCILER_LISTEN": f"127.0.0.1:{free_port()}",
    }
    init = image.start(env=settings, stderr=subprocess.PIPE, text=True)
    try:
        eventually(lambda: receiver.requests or init.poll() is not None)
        assert init.poll() is None
        (daemon,) = psutil.Process(init.pid).children()
        assert daemon.uids().effective != 0
        image.execute(*image.healthcheck, env=settings)
    finally:
        init.send_signal(signal.SIGTERM)
        print(init.communicate(timeout=60)[1])

    assert init.returncode == 0
    assert b"output.ip" in b"".join(request.body for request in receiver.requests)
    assert list(image.volumes[0].glob("*.db"))
    assert image.env["RECONCILER_LISTEN"].endswith(f":{image.port}")

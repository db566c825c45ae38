"""The two scripts that the Dockerfile uses."""

import sys

import pytest

from tests.deploy.common import DEPLOY, call
from tests.deploy.releases import Releases
from tests.support.loopback import Loopback, Response


@pytest.fixture
def mirror():
    with Releases() as server:
        yield server


@pytest.fixture
def install(mirror, tmp_path):
    script = DEPLOY / "image/install_tools.py"
    return lambda *tools, expect=0: call(
        sys.executable, "-I", script, "--into", tmp_path, "--mirror", mirror.url, *tools, expect=expect, env={}
    )


def test_every_version_is_installed_and_the_first_of_a_product_is_on_the_path(mirror, install, tmp_path):
    mirror.publish("terraform", "1.15.5")
    mirror.publish("terraform", "1.5.7")
    pin = mirror.publish("opentofu", "1.11.5")

    done = install("terraform@1.15.5", "terraform@1.5.7", f"opentofu@1.11.5@{pin}")

    assert call(tmp_path / "bin/terraform").stdout == "terraform 1.15.5\n"
    assert call(tmp_path / "1.5.7/terraform").stdout == "terraform 1.5.7\n"
    assert call(tmp_path / "bin/tofu").stdout == "opentofu 1.11.5\n"
    assert f"opentofu@1.11.5@{pin}" in done.stdout


@pytest.mark.parametrize(
    ("altered", "wanted", "message"),
    [
        (".zip", "terraform@1.15.5", "has the checksum"),
        (None, f"terraform@1.15.5@{'a' * 64}", f"not {'a' * 64}"),
        ("SHA256SUMS", "terraform@1.15.5", "lists no checksum"),
        (None, "terraform@1.99.0", "404"),
    ],
    ids=["altered archive", "wrong pin", "unlisted archive", "no such release"],
)
def test_what_cannot_be_verified_is_not_installed(mirror, install, tmp_path, altered, wanted, message):
    mirror.publish("terraform", "1.15.5")
    if altered:
        mirror.replace(altered, b"something else")

    (line,) = install(wanted, expect=1).stderr.splitlines()

    assert message in line
    assert [path.name for path in tmp_path.rglob("*")] == ["bin"]


@pytest.mark.parametrize("wanted", ["terraform", "terraform@latest", "terraform@1.15.5@abc"])
def test_a_release_needs_an_exact_version_and_a_whole_checksum(install, wanted):
    assert "expected terraform@X.Y.Z" in install(wanted, expect=2).stderr


def test_no_tools_still_leaves_a_folder_to_copy(install, tmp_path):
    install()

    assert (tmp_path / "bin").is_dir()


def health_check(port, expect):
    environment = {"RECONCILER_LISTEN": f"127.0.0.1:{port}"}
    return call(sys.executable, "-I", DEPLOY / "image/healthcheck.py", env=environment, expect=expect)


def test_the_health_check_passes_on_the_daemons_complaint():
    class Stalled(Loopback):
        def respond(self, request):
            return Response(503, f"{request.path} says no")

    with Stalled() as daemon:
        assert health_check(daemon.port, expect=1).stderr == "/healthz says no\n"


def test_the_health_check_fails_when_nothing_listens(closed_url):
    assert "no answer" in health_check(closed_url.rpartition(":")[2], expect=1).stderr

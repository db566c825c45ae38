"""Debian's `prometheus-alertmanager` on loopback."""

import shutil
import subprocess

import requests

from tests.support import debian
from tests.support.daemon import eventually
from tests.support.running import free_port
from tests.support.toolchain import TOOLS

PACKAGE = "prometheus-alertmanager"
_SHARED = "usr/share/prometheus/alertmanager"


def program():
    return shutil.which("alertmanager") or debian.program(PACKAGE, PACKAGE, _move_templates)


def _move_templates(binary):
    """Debian builds the templates' path in, and has no flag for it. One of the same length leads to ours."""
    binary.write_bytes(binary.read_bytes().replace(f"/{_SHARED}".encode(), f"_{_SHARED}".encode()))


class Alertmanager:
    """`stop()` and `start()` play a restart, which loses every alert."""

    def __init__(self, folder):
        self.folder, self.address = folder, f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        (folder / "alertmanager.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
        (folder / "_usr").symlink_to(TOOLS / PACKAGE / "usr")

    def alerts(self):
        """Those that are firing."""
        return requests.get(f"{self.url}/api/v2/alerts", timeout=10).json()

    def start(self):
        flags = ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]
        log = self.folder / "alertmanager.log"
        with log.open("w") as output:
            command = [program(), *flags, f"--web.listen-address={self.address}"]
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        try:
            eventually(lambda: self._process.poll() is not None or self._is_ready())
            assert self._process.poll() is None, log.read_text()
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_ready(self):
        try:
            return requests.get(f"{self.url}/api/v2/status", timeout=10).ok
        except requests.ConnectionError:
            return False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

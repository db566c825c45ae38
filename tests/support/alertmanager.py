"""Debian's `prometheus-alertmanager` on loopback: the one on PATH, or else the package unpacked into `.tools/`."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import requests

from tests.support.running import free_port, until
from tests.support.toolchain import TOOLS, built_once

PACKAGE = "prometheus-alertmanager"
_SHARED = "usr/share/prometheus/alertmanager"


def program():
    if found := shutil.which(PACKAGE) or shutil.which("alertmanager"):
        return Path(found)
    assert shutil.which("apt-get"), "these tests need Alertmanager on PATH, or apt-get to fetch it"
    folder = TOOLS / PACKAGE
    with built_once(folder) as missing:
        if missing:
            _unpack(folder)
    return folder / "usr/bin" / PACKAGE


def _unpack(folder):
    """With package lists of its own, so that it needs no root and changes nothing on the system."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for part in ("lists/partial", "cache/archives/partial"):
            (work / part).mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={work}/lists", "-o", f"Dir::Cache={work}/cache"]
        # One unreachable source fails the update, though the package may be in another.
        update = subprocess.run([*apt, "update"], capture_output=True, text=True, timeout=300)
        done = subprocess.run([*apt, "download", PACKAGE], cwd=work, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, f"cannot download {PACKAGE}:\n{update.stderr}{done.stderr}"
        subprocess.run(["dpkg-deb", "-x", *work.glob("*.deb"), folder], check=True)
    # Debian builds the templates' path in, and has no flag for it. One of the same length leads to ours.
    binary = folder / "usr/bin" / PACKAGE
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
            until(lambda: self._process.poll() is not None or self._is_ready())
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

"""Debian's programs: the one on PATH, or else its package unpacked into `.tools/`."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.toolchain import TOOLS, built_once


def program(package, name, adapt=lambda binary: None):
    """`adapt` may change the program once, after unpacking."""
    if found := shutil.which(name):
        return Path(found)
    assert shutil.which("apt-get"), f"these tests need {name} on PATH, or apt-get to fetch it"
    folder = TOOLS / package
    with built_once(folder) as missing:
        if missing:
            _unpack(package, folder)
            adapt(folder / "usr/bin" / name)
    return folder / "usr/bin" / name


def _unpack(package, folder):
    """With package lists of its own, so that it needs no root and changes nothing on the system."""
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for part in ("lists/partial", "cache/archives/partial"):
            (work / part).mkdir(parents=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={work}/lists", "-o", f"Dir::Cache={work}/cache"]
        # One unreachable source fails the update, though the package may be in another.
        update = subprocess.run([*apt, "update"], capture_output=True, text=True, timeout=300)
        done = subprocess.run([*apt, "download", package], cwd=work, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, f"cannot download {package}:\n{update.stderr}{done.stderr}"
        subprocess.run(["dpkg-deb", "-x", *work.glob("*.deb"), folder], check=True)

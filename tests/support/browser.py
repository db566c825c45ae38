"""Headless Chromium. The system's own is used, as Playwright's download needs more than a package mirror."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

_SHELL = "chromium-headless-shell"  # it draws no browser window, and so takes under half of the full browser's CPU
_NAMES = (_SHELL, "chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def _found():
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)


def find_chromium():
    if not _found() and os.geteuid() == 0 and shutil.which("apt-get"):
        with Path(tempfile.gettempdir(), "reconciler-chromium.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # parallel test workers would fight over apt
            for words in [] if _found() else (["update"], ["install", "-y", "--no-install-recommends", _SHELL]):
                subprocess.run(["apt-get", "-q", *words], env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
    if path := _found():
        return path
    raise RuntimeError("The page tests need Chromium: install it (`apt-get install chromium`), or name it in CHROMIUM.")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)

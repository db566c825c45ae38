"""The built wheel, installed on its own outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reconciler

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("packaging")]

PROJECT = Path(__file__).resolve().parents[1]


def call(*command, cwd, expect=0):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == expect, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A virtual environment that holds the wheel and none of the extras."""
    folder = tmp_path_factory.mktemp("packaging")
    # The wheel is built from the source archive, which tests that too.
    call(sys.executable, "-m", "build", "--outdir", folder, PROJECT, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    call(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
    call(*pip, "install", "--quiet", "--no-compile", "--constraint", PROJECT / "requirements.lock", wheel, cwd=folder)
    return folder / "venv"


def test_the_command_reports_its_version(installed, tmp_path):
    assert reconciler.__version__ in call(installed / "bin/reconciler", "--version", cwd=tmp_path).stdout


def test_it_finds_a_stale_output(installed, tmp_path):
    shutil.copy(PROJECT / "tests/incidents/eip-attached/terraform.tfstate", tmp_path)

    done = call(installed / "bin/reconciler", "check", "--offline", "--format", "json", cwd=tmp_path, expect=2)

    (target,) = json.loads(done.stdout)["targets"]
    assert "output.ip" in [finding["address"] for finding in target["findings"]]


def test_the_demo_names_the_extra_that_it_needs(installed, tmp_path):
    done = call(installed / "bin/reconciler", "demo", cwd=tmp_path, expect=1)

    (line,) = done.stderr.splitlines()
    assert "`demo` extra" in line


def test_every_file_of_the_package_is_shipped(installed):
    def files(package):
        return {path.relative_to(package) for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"}

    (shipped,) = installed.glob("lib/*/site-packages/reconciler")
    assert files(shipped) == files(PROJECT / "reconciler")

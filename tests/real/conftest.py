"""Fixtures for the tests that run real Terraform. An apply is slow, so applied roots are shared and copied."""

import functools
from pathlib import Path

import pytest

from tests.support.cloud import cloud
from tests.support.lab import Lab


@pytest.hookimpl(tryfirst=True)  # before -m and xdist read the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.slow)
            # Each worker has its own fixtures, so tests that share a root must share a worker.
            if "eip_attached" in item.fixturenames and not item.get_closest_marker("xdist_group"):
                item.add_marker(pytest.mark.xdist_group("eip-attached"))


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with cloud() as url:
        yield Lab(url, tmp_path_factory.mktemp("lab"))


@pytest.fixture(scope="session")
def applied(lab):
    """`applied(incident, binary=, provider=)`: a private copy of a root that is applied once.

    Give the tests that ask for the same root the same `xdist_group`.
    """

    @functools.cache
    def original(name, **options):
        return lab.incident(name, **options).apply()

    return lambda name, **options: original(name, **options).copy()


@pytest.fixture
def eip_attached(applied):
    return applied("eip-attached")

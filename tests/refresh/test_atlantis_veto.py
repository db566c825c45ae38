"""The example veto, against a server that answers as Atlantis's `GET /api/locks` does."""

import json
import os
import subprocess
import sys

import pytest

from tests.refresh.atlantis import LOCK, SCRIPT, Atlantis
from tests.support.loopback import Response


@pytest.fixture
def atlantis():
    with Atlantis() as server:
        yield server


def ask(url, directory="envs/prod", *flags, workspace="default"):
    done = subprocess.run(
        [sys.executable, SCRIPT, url, "acme/infra", directory, *flags],
        env={"PATH": os.environ["PATH"], "RECONCILER_WORKSPACE": workspace},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert not done.stderr
    return done.returncode, done.stdout.strip()


@pytest.mark.parametrize(
    ("fields", "directory"),
    [({}, "envs/prod"), ({"ProjectRepo": "Acme/Infra"}, "./envs/prod/"), ({"ProjectRepoPath": "."}, ".")],
)
def test_a_lock_on_the_project_defers_and_names_the_pull_request(atlantis, fields, directory):
    atlantis.hold(LOCK | {"ProjectRepo": "acme/other"}, LOCK | fields)
    assert ask(f"{atlantis.url}/", directory) == (1, "Atlantis has a plan waiting: pull request 12 by maria")


def test_no_lock_or_locks_on_other_projects_allow(atlantis):
    assert ask(atlantis.url) == (0, "")
    atlantis.hold(LOCK | {"ProjectRepo": "acme/web"}, LOCK | {"ProjectRepoPath": "envs"}, LOCK | {"Workspace": "blue"})
    assert ask(atlantis.url) == (0, "")


def test_the_workspace_is_that_of_the_target_unless_given(atlantis):
    atlantis.hold(LOCK | {"Workspace": "blue"})
    assert ask(atlantis.url, workspace="blue")[0] == 1
    assert ask(atlantis.url, "envs/prod", "--workspace", "blue")[0] == 1


@pytest.mark.parametrize(
    "response",
    [
        *(Response(status, '{"Locks": null}') for status in (401, 404, 500)),
        Response(200, "<html>Sign in</html>"),
        *(Response(200, json.dumps(body)) for body in ({}, [], {"Locks": {}}, {"Locks": [{"repo": "acme/infra"}]})),
    ],
    ids=lambda response: f"{response.status} {response.body}",
)
def test_an_answer_that_is_no_list_of_locks_defers(atlantis, response):
    atlantis.response = response
    code, said = ask(atlantis.url)
    assert (code, said.startswith("Atlantis")) == (2, True)


def test_no_answer_defers(closed_url):
    code, said = ask(closed_url)
    assert (code, "could not be asked" in said) == (2, True)

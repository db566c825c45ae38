"""Atlantis's list of project locks, on loopback."""

import json
from pathlib import Path

from tests.support.loopback import Loopback, Response

SCRIPT = Path(__file__).resolve().parents[2] / "deploy/atlantis-veto.py"
LOCK = {
    "Name": "acme/infra/envs/prod/default",
    "ProjectName": "prod",
    "ProjectRepo": "acme/infra",
    "ProjectRepoPath": "envs/prod",
    "PullID": "12",
    "PullURL": "https://git.example.test/acme/infra/pull/12",
    "User": "maria",
    "Workspace": "default",
    "Time": "2025-03-01T09:00:00Z",
}


class Atlantis(Loopback):
    def __init__(self):
        self.hold()

    def hold(self, *locks):
        self.response = Response(200, json.dumps({"Locks": locks or None}))

    def respond(self, request):
        return self.response if (request.method, request.path) == ("GET", "/api/locks") else Response(404)

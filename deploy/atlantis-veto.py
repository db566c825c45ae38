#!/usr/bin/env python3
"""A `refresh.veto` command that defers a refresh while a pull request holds Atlantis's lock on the project.

Atlantis holds no state lock between plan and apply, and a refresh would void its saved plan.

    veto: [./atlantis-veto.py, https://atlantis.example.com, acme/infra, envs/prod]

Exit codes: 0 no pull request holds the project, 1 one does, 2 it could not tell. Only 0 allows the refresh.
"""

import argparse
import json
import os
import posixpath
import sys
from http.client import HTTPException
from typing import Any
from urllib.request import urlopen

TIMEOUT_SECONDS = 20


def fetch_locks(url: str) -> list[dict[str, Any]]:
    if not url.startswith(("http://", "https://")):
        raise ValueError("not an http or https URL")
    with urlopen(f"{url.rstrip('/')}/api/locks", timeout=TIMEOUT_SECONDS) as response:
        locks = json.load(response)["Locks"]
    if not isinstance(locks, list | None):  # null when there are none
        raise TypeError("Locks is not a list")
    return locks or []


def project(repository: str, directory: str, workspace: str) -> tuple[str, str, str]:
    return repository.lower(), posixpath.normpath(directory.strip("/")), workspace


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", help="where Atlantis is served")
    parser.add_argument("repository", help="OWNER/NAME")
    parser.add_argument("directory", help="the project's directory in the repository; . for its top")
    parser.add_argument(
        "--workspace",
        default=os.environ.get("RECONCILER_WORKSPACE", "default"),
        help="Atlantis's name for the workspace, if it is not the target's",
    )
    given = parser.parse_args()
    ours = project(given.repository, given.directory, given.workspace)
    try:
        holders = [
            f"pull request {lock['PullID']} by {lock['User']}"
            for lock in fetch_locks(given.url)
            if project(lock["ProjectRepo"], lock["ProjectRepoPath"], lock["Workspace"]) == ours
        ]
    except OSError as error:
        print(f"Atlantis could not be asked: {error}")
        return 2
    except (AttributeError, HTTPException, LookupError, TypeError, ValueError):
        print("Atlantis gave no list of locks; see its URL and version")
        return 2
    if holders:
        print(f"Atlantis has a plan waiting: {', '.join(holders)}")
    return 1 if holders else 0


if __name__ == "__main__":
    sys.exit(main())

"""The commands that are timed. Each result is verified, so that a broken run cannot look fast."""

import json
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.benchmark.account import serving
from tests.benchmark.workload import FINDINGS_PER_RESTART, REGION, instance_id, recorded_ip
from tests.support.cli import COMMAND
from tests.support.lab import Lab

HERE = Path(__file__).parent
STATES = "*/terraform.tfstate"


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    calls: int


def best(costs):
    """The shortest times, since noise only adds; the most memory and calls."""
    wall, cpu, megabytes, calls = zip(*costs, strict=True)
    return Cost(min(wall), min(cpu), max(megabytes), max(calls))


def mean(costs):
    """For a ratio. The same work varies by half, and the shorter command more often has a whole lucky run."""
    wall, cpu, *_ = map(statistics.fmean, zip(*costs, strict=True))
    return best(costs)._replace(wall=wall, cpu=cpu)


@contextmanager
def arena(workload):
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        workload.write(Path(name))
        with serving(workload, Path(name, "root0", "terraform.tfstate")) as account:
            yield Arena(workload, Path(name), account)


class Arena:
    """One workload on disk, with its account."""

    def __init__(self, workload, folder, account):
        self.workload, self.folder, self.account = workload, folder, account
        self.env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(HERE.parents[1]),  # this checkout, whichever one is installed
            "HOME": str(folder),
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ENDPOINT_URL": account.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "CHECKPOINT_DISABLE": "1",
        }

    def floor(self):
        cost, printed = self._timed([sys.executable, HERE / "floor.py", self.folder], 0)
        assert printed.split() == [str(len(self.workload.hosts)), str(len(self.workload.restarted))], printed
        return cost

    def listings(self):
        hosts = len(self.workload.hosts)
        cost, printed = self._timed([sys.executable, "-P", HERE / "listings.py", REGION, str(hosts)], 0)
        found, wall, cpu, calls = json.loads(printed)
        assert found == hosts, printed
        return Cost(wall, cpu, cost.megabytes, calls)

    def check(self):
        cost, printed = self._timed([COMMAND, "check", STATES, "--format", "json"], 2)
        self.verify(json.loads(printed))
        return cost

    def check_as_text(self):
        cost, printed = self._timed([COMMAND, "check", STATES], 2)
        swaps = [(recorded_ip(host), self.workload.live_ip(host)) for host in self.workload.restarted]
        assert sorted(re.findall(r"(\S+) -> (\S+)", printed)) == sorted(swaps), "the report has other addresses"
        holders = re.findall(rf"─ ((?:output|{self.workload.dependent})\.\S+)", printed)
        assert sorted(holders) == [address for address, *_ in self.workload.stale_holders()], "it has other holders"
        return cost

    def check_chain(self):
        cost, printed = self._timed([COMMAND, "check", STATES, "--format", "json"], 2 if self.workload.stale else 0)
        self.workload.verify(json.loads(printed))
        return cost

    def lint(self):
        cost, printed = self._timed([COMMAND, "lint", "--format", "json"], 2)
        found = [(f["address"], f["source"]) for target in json.loads(printed)["targets"] for f in target["findings"]]
        assert sorted(found) == self.workload.flawed(), "the report has other findings"
        return cost

    def first_run(self):
        shutil.rmtree(self.folder / "store", ignore_errors=True)
        (self.folder / "store").mkdir()
        return self.next_run()

    def next_run(self):
        # The pause before a second read would hide the work.
        config = self.configure(STATES, confirm_after="0s", store="sqlite:///store/store.db")
        cost, printed = self._timed([COMMAND, "run", "--config", config, "--format", "json"], 2)
        self.verify(json.loads(printed))
        with closing(sqlite3.connect(self.folder / "store" / "store.db")) as store:
            (incidents,) = store.execute("SELECT count(*) FROM incidents").fetchone()
        assert incidents == len(self.workload.restarted), f"{incidents} incidents were stored"
        return cost

    def terraform(self):
        root = self._root
        command = [root.binary, f"-chdir={root.path}", "plan", "-refresh-only", "-input=false", "-out=plan"]
        cost, _ = self._timed(command, 0, TF_CLI_CONFIG_FILE=str(root.cli_config))
        with zipfile.ZipFile(root.path / "plan") as plan:
            refreshed = json.loads(plan.read("tfstate"))
        items = (item for b in refreshed["resources"] if b["type"] == "aws_instance" for item in b["instances"])
        read = {item["attributes"]["id"]: item["attributes"]["public_ip"] for item in items}
        assert read == {instance_id(host): self.workload.live_ip(host) for host in self.workload.hosts}
        assert self.calls["DescribeInstances"] >= len(read), self.calls
        return cost

    def configure(self, state, **settings):
        path, sink = self.folder / "reconciler.yaml", {"type": "slack", "url": f"{self.account.url}/chat"}
        path.write_text(json.dumps({"targets": [{"name": "bench", "state": state}], "sinks": [sink]} | settings))
        return path

    def verify(self, report):
        targets, workload = report["targets"], self.workload
        assert len(targets) == workload.states and not any(target["error"] for target in targets), "states are unread"
        findings = [finding for target in targets for finding in target["findings"]]
        assert len(findings) == FINDINGS_PER_RESTART * len(workload.restarted), f"{len(findings)} findings"
        holders = [(f["address"], f["recorded"], f["actual"]) for f in findings if f["kind"] != "attribute_drift"]
        assert sorted(holders) == workload.stale_holders(), "the report has other holders"

    @cached_property
    def _root(self):
        (self.folder / "lab").mkdir()
        root = Lab(self.account.url, self.folder / "lab").root(self.workload.hcl())
        shutil.copy(self.folder / "root0" / "terraform.tfstate", root.state_file)
        return root

    def _timed(self, command, status, **env):
        result, output = self.folder / "cost", self.folder / "output"
        self.account.take_calls()
        with output.open("w") as stdout:
            done = subprocess.run(
                [sys.executable, "-IS", HERE / "stopwatch.py", result, *command],
                cwd=self.folder,
                env=self.env | env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.PIPE,
                text=True,
            )
        assert done.returncode == status, f"{command} exited {done.returncode}:\n{done.stderr[-2000:]}"
        self.calls = self.account.take_calls()
        return Cost(*map(float, result.read_text().split()), self.calls.total()), output.read_text()

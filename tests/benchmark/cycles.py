"""Measure a real daemon: its cycles, and its memory across reloads."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil
import requests

from tests.benchmark.account import BUCKET, DOWNLOAD, KEY
from tests.benchmark.contenders import HERE, STATES, Cost, best, mean

_PAUSE = 0.5  # real cycles are minutes apart, so one never waits for the rate cap on account of the last
_NO_POLL = {"watch_ec2": "1h"}  # the daemon keeps what polls need, and none falls into a cycle that is timed
_QUIET = {"every": "1h", "watch": "0s"} | _NO_POLL
_IN_S3 = f"s3://{BUCKET}/{KEY}"


class Cycles(NamedTuple):
    cost: Cost
    downloads: int  # in all the cycles after the first
    parses: int


def cycles(arena, count, **settings):
    """The state, in S3, stays the same."""
    with _serving(arena, _IN_S3, **settings) as daemon:
        assert daemon.downloads == daemon.parses == 1, "the counters do not work"
        cost = best([daemon.complete_cycle() for _ in range(count)])
        return Cycles(cost, daemon.downloads - 1, daemon.parses - 1)


def complete_and_changed(arena, count):
    """The cost of a cycle for every state, and that of a cycle for the one state that has changed."""
    # Polling would be counted into the long cycle, and flatter the short one.
    with _serving(arena, STATES, confirm_after="0s", schedule=_QUIET) as daemon:
        complete = best([daemon.complete_cycle() for _ in range(count)])
        daemon.reload(schedule=_QUIET | {"watch": "3s"})
        return complete, best([daemon.changed_cycle() for _ in range(count)])


def polls(arena, count, seconds):
    """The cost of a poll of EC2 that finds no change, and that of only reading its listings."""
    schedule = _QUIET | {"watch_ec2": f"{seconds}s"}
    with _serving(arena, STATES, confirm_after="0s", schedule=schedule) as daemon:
        daemon.poll()  # it may have begun before every target was checked
        taken, before = [], daemon.parses
        for _ in range(count):
            poll = daemon.poll()
            with daemon.suspended():
                taken.append((poll, arena.listings()))
        poll, listings = map(mean, zip(*taken, strict=True))
        assert daemon.parses == before, "a poll read a state"
        assert poll.calls == listings.calls, "a poll read other listings"
        daemon.cycle_during_poll()  # for the peak of memory
        return poll._replace(megabytes=daemon.noticed_change().megabytes), listings


def after_applies(new, old, count, rounds):
    """For a daemon's first applies, and another's last: the cycle that finds the apply, and the one after it."""
    settings = {"confirm_after": "0s", "schedule": _QUIET}
    with _serving(new, STATES, **settings) as young, _serving(old, STATES, **settings) as aged:
        for _ in range(count - rounds):
            aged.apply()
        taken = [[cost for d in (young, aged) for cost in (d.apply(), d.complete_cycle())] for _ in range(rounds)]
    costs = list(map(mean, zip(*taken, strict=True)))
    return costs[:2], costs[2:]


def growth_over_reloads(arena, count):
    """In megabytes."""
    with _serving(arena, _IN_S3, confirm_after="0s") as daemon:
        before = daemon.megabytes
        return max(daemon.reload() and daemon.megabytes for _ in range(count)) - before


@contextmanager
def _serving(arena, state, **settings):
    settings = {"state": state, "http": {"listen": "127.0.0.1:0"}, "schedule": _NO_POLL} | settings
    command = [sys.executable, "-P", HERE / "counting.py", "serve", "--config", arena.configure(**settings)]
    (parses := arena.folder / "parses").write_text("")
    arena.account.take_calls()
    with (
        subprocess.Popen(command, env=arena.env | {"PARSES": str(parses)}, stderr=subprocess.PIPE, text=True) as child,
        requests.Session() as http,
    ):
        try:
            http.trust_env = False
            yield _Daemon(arena, settings, child, http)
        finally:
            child.kill()


class _Daemon:
    """One that has finished its first cycle."""

    def __init__(self, arena, settings, child, http):
        self._arena, self._settings, self._child, self._http = arena, settings, child, http
        self._process, self.downloads = psutil.Process(child.pid), 0
        self._url = self._await("listening")["url"]
        self._cycle(arena.workload.states)

    @property
    def parses(self):
        return (self._arena.folder / "parses").stat().st_size

    @property
    def megabytes(self):
        return self._process.memory_info().rss / 1e6

    @property
    def peak(self):
        """In megabytes, since it started. Only Linux tells that of another process."""
        if sys.platform != "linux":
            return self.megabytes
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._child.pid}/status").read_text())[1]) * 1024 / 1e6

    def complete_cycle(self, pause=_PAUSE):
        time.sleep(pause)
        self._http.post(f"{self._url}/api/trigger", timeout=30).raise_for_status()
        return self._cycle(self._arena.workload.states)

    def apply(self):
        """Replaces every host and task definition."""
        place = self._arena
        place.workload = replace(place.workload, applies=place.workload.applies + 1)
        place.workload.write(place.folder)
        place.account.run(place.workload)
        return self.complete_cycle(0)

    def changed_cycle(self):
        path, parses = self._arena.folder / "root0" / "terraform.tfstate", self.parses
        state, draft = json.loads(path.read_text()), path.with_name("draft")
        draft.write_text(json.dumps(state | {"serial": state["serial"] + 1}))
        draft.replace(path)
        cost = self._cycle(1)
        assert self.parses > parses, "the changed state was not read"
        return cost

    def poll(self):
        began, ended = self._await("poll began", never="cycle began"), self._await("poll ended", never="cycle began")
        return Cost(ended["time"] - began["time"], ended["cpu"] - began["cpu"], self.peak, ended["calls"])

    def cycle_during_poll(self):
        self._await("poll began")
        return self.complete_cycle(0)

    def noticed_change(self):
        """Every second host that has another address in EC2 gets its recorded one back."""
        before = self._arena.workload
        after = self._arena.workload = replace(before, restart_every=2 * before.restart_every)
        self.poll()
        with self.suspended():  # or a poll could see half of the change
            self._arena.account.run(after)
        return self._cycle(len({host // after.instances for host in {*before.restarted} - {*after.restarted}}))

    @contextmanager
    def suspended(self):
        self._process.suspend()
        try:
            yield
        finally:
            self._process.resume()

    def reload(self, **settings):
        self._arena.configure(**self._settings | settings)
        self._child.send_signal(signal.SIGHUP)
        self._await("configuration reloaded")
        return self._cycle(self._arena.workload.states)

    def _cycle(self, targets):
        began, ended = self._await("cycle began"), self._await("cycle ended")
        wall, cpu = time.time() - began["time"], sum(self._process.cpu_times()[:2]) - began["cpu"]
        calls, megabytes = self._arena.account.take_calls(), self.peak
        assert ended["good"] and ended["targets"] == targets, ended
        assert calls["DescribeInstances"], "the cycle did not read EC2"
        self.downloads += calls[DOWNLOAD]
        self._arena.verify(self._http.get(f"{self._url}/api/status", timeout=60).json())
        return Cost(wall, cpu, megabytes, calls.total())

    def _await(self, event, never=None):
        for entry in (json.loads(line) for line in self._child.stderr if line.startswith("{")):
            assert entry["event"] != never, f"the daemon logged {never!r}"
            if entry["event"].startswith(event):
                return entry
        raise AssertionError(f"the daemon ended before it logged {event!r}")

"""Time the cycles of a real daemon whose state, in S3, stays the same."""

import json
import subprocess
import sys
import time
from typing import NamedTuple

import psutil
import requests

from tests.benchmark.account import BUCKET, DOWNLOAD, KEY
from tests.benchmark.contenders import HERE, Cost, best

_PAUSE = 0.5  # real cycles are minutes apart, so one never waits for the rate cap on account of the last


class Cycles(NamedTuple):
    cost: Cost
    downloads: int  # in all the cycles after the first
    parses: int


def cycles(arena, count, **settings):
    config = arena.configure(f"s3://{BUCKET}/{KEY}", http={"listen": "127.0.0.1:0"}, **settings)
    parses = arena.folder / "parses"
    command = [sys.executable, "-P", HERE / "counting.py", "serve", "--config", config]
    arena.account.take_calls()
    with (
        subprocess.Popen(command, env=arena.env | {"PARSES": str(parses)}, stderr=subprocess.PIPE, text=True) as daemon,
        requests.Session() as http,
    ):
        try:
            http.trust_env = False
            url, process = _await(daemon, "listening")["url"], psutil.Process(daemon.pid)
            _await(daemon, "cycle ended")
            assert arena.account.take_calls()[DOWNLOAD] == len(parses.read_text()) == 1, "the counters do not work"
            costs, downloads = [], 0
            for _ in range(count):
                time.sleep(_PAUSE)
                cpu, started = _cpu(process), time.perf_counter()
                http.post(f"{url}/api/trigger", timeout=30).raise_for_status()
                ended = _await(daemon, "cycle ended")
                wall, cpu, calls = time.perf_counter() - started, _cpu(process) - cpu, arena.account.take_calls()
                assert ended["good"] and calls["DescribeInstances"], "the cycle did not read EC2"
                arena.verify(http.get(f"{url}/api/status", timeout=30).json())
                costs.append(Cost(wall, cpu, process.memory_info().rss / 1e6, calls.total()))
                downloads += calls[DOWNLOAD]
            return Cycles(best(costs), downloads, len(parses.read_text()) - 1)
        finally:
            daemon.kill()


def _await(daemon, event):
    for line in daemon.stderr:
        if line.startswith("{") and (entry := json.loads(line))["event"].startswith(event):
            return entry
    raise AssertionError(f"the daemon ended before it logged {event!r}")


def _cpu(process):
    times = process.cpu_times()
    return times.user + times.system

"""A real `reconciler serve` process, and ways to watch it."""

import json
import signal
import subprocess
import time

import requests
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cli import COMMAND


def eventually(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not true within {timeout} s"
        time.sleep(0.05)
    return value


def samples(text):
    families = text_string_to_metric_families(text)
    return [sample for family in families for sample in family.samples]


def total(found, name, **labels):
    return sum(s.value for s in found if s.name == f"reconciler_{name}" and labels.items() <= s.labels.items())


class Daemon:
    def __init__(self, log, *args, env=None):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen([COMMAND, "serve", *map(str, args)], stdout=output, stderr=output, env=env)
        try:
            listening = eventually(lambda: self.events("listening") or self.process.poll() is not None)
            assert self.process.poll() is None, log.read_text()
        except AssertionError:
            self.kill()
            raise
        self.url = listening[0]["url"].replace("0.0.0.0", "127.0.0.1")

    def events(self, name):
        lines = (line for line in self.log.read_text().splitlines() if line.startswith("{") and line.endswith("}"))
        return [event for event in map(json.loads, lines) if event["event"].startswith(name)]

    def get(self, path, **options):
        return requests.get(self.url + path, timeout=30, **options)

    def trigger(self, **options):
        return requests.post(f"{self.url}/api/trigger", timeout=30, **options)

    def metric(self, name, **labels):
        return total(samples(self.get("/metrics").text), name, **labels)

    def ready(self):
        eventually(lambda: self.get("/readyz").ok)
        return self

    def cycle(self):
        """Have one more complete cycle run to its end."""
        before = self.metric("cycles_total", scope="complete")
        self.trigger()
        eventually(lambda: self.metric("cycles_total", scope="complete") > before)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

"""A configured installation to run cycles in, and the means to wait on other processes."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from reconciler.config.load import load_config
from reconciler.engine.wiring import build_engine
from reconciler.store import Store
from reconciler.store.tables import metadata
from tests.support import builders as b
from tests.support import cli

_LOCKER = "import fcntl, sys; f = open(sys.argv[1], 'r+'); fcntl.lockf(f, fcntl.LOCK_EX); print(flush=True); input()"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def holder(script, *args):
    """A Python process that has printed a line, and is killed on leaving."""
    command = [sys.executable, "-c", script, *map(str, args)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), "the process ended early"
            yield process
        finally:
            process.kill()


def locked(state):
    """Hold a local state's lock as Terraform does."""
    return holder(_LOCKER, state)


def contents(url):
    """Every row of a store, as text."""
    with closing(Store.peek(url)) as store, store.database.transaction() as connection:
        return repr([connection.execute(sa.select(table)).all() for table in metadata.sorted_tables])


class Installation:
    """One target, `prod`, whose instance `web` is at `OLD`; a pager; and a webhook named `feed`."""

    def __init__(self, folder, aws, receiver):
        self.folder, self.aws, self.receiver = folder, aws, receiver
        self.now = datetime.now(UTC)
        self.pager = {"type": "pagerduty", "name": "pager", "routing_key": "routing-key"}
        self.pager["url"] = f"{receiver.url}/pager/v2/enqueue"
        self.feed = {"type": "webhook", "name": "feed", "url": f"{receiver.url}/feed"}
        self.chat = {"type": "slack", "name": "chat", "url": f"{receiver.url}/chat"}
        self.settings = {
            "targets": [{"name": "prod", "state": "terraform.tfstate"}],
            "sinks": [self.pager, self.feed],
            "store": f"sqlite:///{folder}/store.db",
            "confirm_after": "0s",
            "ec2_calls_per_second": 1000,
        }
        self.state = self.record(b.OLD, dns=b.OLD)
        self.move(b.OLD)

    def record(self, ip, *, dns=None, name="terraform.tfstate"):
        """Write the state: the instance and an output hold `ip`, and a DNS record holds `dns`."""
        records = [b.record("www", dns, depends=["aws_instance.web"])] if dns else []
        return b.write(self.folder / name, b.state(b.instance("web", ip), *records, outputs={"ip": ip}))

    def move(self, ip):
        self.aws.put(b.live_instance("web", ip))

    @property
    def config(self):
        path, text = self.folder / "reconciler.yaml", json.dumps(self.settings)
        if not path.exists() or path.read_text() != text:  # another process may be reading it
            path.write_text(text)
        return path

    def run(self):
        return cli.run("run", "--config", self.config, "--format", "json")

    def spawn(self):
        return cli.spawn("run", "--config", self.config, "--format", "json")

    @contextmanager
    def started(self):
        """`reconciler run` in the background."""
        command = [cli.COMMAND, "run", "--config", self.config]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def engine(self):
        """An engine whose clock is `now`."""
        config = load_config(self.config)
        with (
            closing(Store.open(config.store_url)) as store,
            closing(build_engine(config, store, threading.Event(), clock=lambda: self.now)) as engine,
        ):
            yield engine

    def cycle(self, **later):
        """Move the clock on, by a second unless told, and do one cycle."""
        self.now += timedelta(**later or {"seconds": 1})
        with self.engine() as engine:
            cycle = engine.start().wait()
        assert not cycle.faults
        return cycle

    @property
    def pages(self):
        return [body["event_action"] for body in self.receiver.bodies("/pager/v2/enqueue")]

    @property
    def events(self):
        return [body["event"] for body in self.receiver.bodies("/feed")]

"""One configuration in one folder, for tests that run several commands on it."""

import yaml

from tests.support import cli
from tests.support.daemon import Daemon
from tests.support.incidents import Incident


class Site:
    """A configuration with one target, a pager and a webhook."""

    def __init__(self, folder, aws, receiver):
        self.folder, self.aws, self.receiver = folder, aws, receiver
        self.config = folder / "reconciler.yaml"
        self.settings = {
            "targets": [{"name": "prod", "state": "terraform.tfstate"}],
            "sinks": [
                {"type": "pagerduty", "routing_key": "routing-key", "url": f"{receiver.url}/pager"},
                {"type": "webhook", "name": "feed", "url": f"{receiver.url}/feed"},
            ],
            "store": "sqlite:///reconciler.db",
            "confirm_after": "0s",
            "schedule": {"every": "1h", "watch": "0s"},
            "http": {"listen": "127.0.0.1:0"},
        }
        self.daemons = []

    def stage(self, incident, **options):
        return Incident(incident).stage(self.folder, self.aws, **options)

    def __call__(self, *args):
        return cli.run(*args, "--config", self.write())

    def write(self):
        self.config.write_text(yaml.safe_dump(self.settings))
        return self.config

    def serve(self, *args):
        self.daemons.append(Daemon(self.folder / f"daemon-{len(self.daemons)}.log", "--config", self.write(), *args))
        return self.daemons[-1]

    @property
    def pages(self):
        return [body["event_action"] for body in self.receiver.bodies("/pager")]

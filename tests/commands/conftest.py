import pytest
import yaml

from tests.support import cli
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
        }

    def stage(self, incident, **options):
        return Incident(incident).stage(self.folder, self.aws, **options)

    def __call__(self, *args):
        self.config.write_text(yaml.safe_dump(self.settings))
        return cli.run(*args, "--config", self.config)

    @property
    def pages(self):
        return [body["event_action"] for body in self.receiver.bodies("/pager")]


@pytest.fixture
def site(tmp_path, aws, receiver):
    return Site(tmp_path, aws, receiver)

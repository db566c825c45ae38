"""The real routes and store, filled by hand and never cycled, and one browser for all the tests."""

import threading
from dataclasses import dataclass

import pytest
import requests

from reconciler.alerts.lifecycle import REOPENING_WINDOW, Rules, advance
from reconciler.config.load import validate
from reconciler.daemon.server import serving
from reconciler.daemon.service import Service
from reconciler.model.actions import Action
from reconciler.model.findings import Finding, Prevention, Summary
from reconciler.model.records import TargetRecord
from reconciler.model.targets import Shard
from reconciler.util.clock import utc_now
from tests.support.browser import chromium

NO_SIDEWAYS_SCROLL = "() => document.documentElement.scrollWidth <= innerWidth"


def finding(address="aws_route53_record.api", severity="critical", old="54.1.2.3", **overrides):
    fields = {
        "kind": "stale_dependent",
        "source": "aws_instance.web",
        "cause": "eip_attached",
        "remedy": "apply",
        "summary": Summary(f"{address} holds {old}."),
        "action": Action("apply"),
        "step": "Apply",
        "prevention": Prevention("Use `aws_eip.web.public_ip`."),
        "old_to_new": ((old, "52.9.9.9"),),
    }
    return Finding(address=address, severity=severity, **fields | overrides)


def record(name, *findings, **overrides):
    return TargetRecord(name=name, findings=findings, **{"checked_at": utc_now(), "watched": 3} | overrides)


@dataclass
class Board:
    service: Service
    url: str

    def show(self, *records):
        """Save the records, and return the incidents that they leave unfinished."""
        store = self.service.store
        store.targets.save(records)
        latest = store.incidents.latest(utc_now() - REOPENING_WINDOW)
        store.incidents.save(advance(latest, store.targets.records(), {}, Rules(), utc_now()))
        return list(store.incidents.latest().values())

    def get(self, path="", **query):
        return requests.get(f"{self.url}/{path}", params=query, timeout=30)


@pytest.fixture
def board(tmp_path):
    document = {
        "targets": [{"state": "unused"}],
        "http": {"listen": "127.0.0.1:0"},
        "heartbeat_url": "http://127.0.0.1:1/a-secret-path-of-some-length",
    }
    service = Service(lambda: validate(document, tmp_path / "reconciler.yaml"), Shard(), threading.Event())
    service.last_finished = utc_now()
    with serving(service) as url:
        yield Board(service, url)
    service.store.close()


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    """Fails the test if the page has an error, breaks its own policy or asks a second origin for anything."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    tab, problems, origins = context.new_page(), [], set()
    tab.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("request", lambda request: origins.add(request.url.split("/")[2].rpartition("@")[2]))
    yield tab
    context.close()
    assert not problems and len(origins) == 1

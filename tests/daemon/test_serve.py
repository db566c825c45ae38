import os
import signal
import threading
from contextlib import closing

import pytest

from reconciler.store import Store
from tests.support import builders as b
from tests.support.daemon import Daemon, eventually

pytestmark = pytest.mark.slow
TOKEN = "s3cret-token-value"


def healthy(site, name="terraform.tfstate"):
    site.aws.put(b.live_instance("web", b.NEW))
    document = b.state(b.instance("web", b.NEW), b.record("api", b.NEW, depends=["aws_instance.web"]))
    b.write(site.folder / name, document)


def stale(site, name="terraform.tfstate"):
    site.aws.put(b.live_instance("web", b.NEW))
    document = b.state(b.instance("web", b.OLD), b.record("api", b.OLD, depends=["aws_instance.web"]), serial=3)
    b.write(site.folder / name, document)


def test_a_new_state_pages_within_ten_seconds_and_its_repair_resolves(site):
    healthy(site)
    site.settings |= {"schedule": {"every": "1h", "watch": "1s"}, "confirm_after": "1s"}
    daemon = site.serve().ready()
    stale(site)
    site.receiver.wait_for(1, "/pager", timeout=10)
    healthy(site)
    site.receiver.wait_for(2, "/pager/v2/enqueue")
    assert site.pages == ["trigger", "resolve"]
    assert daemon.metric("cycles_total", scope="complete") == 1


def test_new_and_deleted_states_are_noticed(site):
    b.write(site.folder / "a/terraform.tfstate", b.state())
    site.settings |= {
        "schedule": {"every": "1h", "watch": "200ms"},
        "targets": [{"name": "{dir}", "state": "*/*.tfstate"}],
    }
    daemon = site.serve().ready()
    stale(site, "b/terraform.tfstate")
    site.receiver.wait_for(1, "/feed", timeout=30)
    (site.folder / "b/terraform.tfstate").unlink()
    eventually(lambda: "no longer watched" in daemon.get("/api/status").text)
    assert all("no longer watched" in daemon.get(path).text for path in ("/", "/target?name=b"))
    assert (site.events, site("forget", "b").code) == (["opened"], 0)
    assert [(body["target"], body["resolution"]) for body in site.receiver.bodies("/feed")] == [
        ("b", None),
        ("b", "removed"),
    ]
    assert [target["name"] for target in daemon.get("/api/status").json()["targets"]] == ["a"]


def test_reload_sigterm_and_restart_never_page_twice(site):
    stale(site)
    daemon = site.serve().ready()

    site.config.write_text("targets: [{state: terraform.tfstate, nonsense: 1}]")
    daemon.process.send_signal(signal.SIGHUP)
    (refused,) = eventually(lambda: daemon.events("the configuration was not reloaded"))
    assert "nonsense" in refused["error"]
    daemon.cycle()

    site.settings["sinks"].append({"type": "webhook", "url": f"{site.receiver.url}/added"})
    site.write()
    daemon.process.send_signal(signal.SIGHUP)
    site.receiver.wait_for(1, "/added", timeout=30)
    eventually(lambda: daemon.metric("cycles_total") >= 3)
    assert daemon.stop() == 0

    assert site.serve().ready().stop() == 0
    assert site.pages == ["trigger"]
    assert [len(site.receiver.at(path)) for path in ("/feed", "/added")] == [1, 1]


def test_a_slow_refresh_delays_no_other_target_and_ends_on_sigterm(site):
    stale(site, "slow/terraform.tfstate")
    healthy(site, "other/terraform.tfstate")
    binary, pid = site.folder / "hanging-terraform", site.folder / "pid"
    binary.write_text(f"#!/bin/sh\necho $$ > {pid}\nexec sleep 600\n")
    binary.chmod(0o755)
    slow = {"name": "slow", "state": "slow/terraform.tfstate", "refresh": {"workdir": "slow", "binary": str(binary)}}
    site.settings["targets"] = [slow, {"name": "other", "state": "other/terraform.tfstate"}]
    site.settings["schedule"]["watch"] = "200ms"
    daemon = site.serve()
    child = int(eventually(lambda: pid.exists() and pid.read_text()))

    stale(site, "other/terraform.tfstate")
    pages = site.receiver.wait_for(2, "/pager", timeout=30)  # no refresh heals a record, so that page does not wait
    assert [page.json["payload"]["source"] for page in pages] == ["slow", "other"]
    assert daemon.stop() == 0
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_health_follows_the_cycles_and_triggers_coalesce(site):
    healthy(site)
    release = threading.Event()
    site.aws.on_call = lambda _: release.wait(50)
    site.settings["schedule"] = {"every": "1s", "watch": "0s", "overdue_after": "1s"}
    daemon = site.serve()
    eventually(lambda: daemon.get("/healthz").status_code == 503)
    assert [daemon.get(path).status_code for path in ("/livez", "/readyz")] == [503, 503]

    site.settings["schedule"] = {"every": "1h", "watch": "0s"}
    site.write()
    daemon.process.send_signal(signal.SIGHUP)
    assert {daemon.trigger().status_code for _ in range(20)} == {202}
    release.set()
    eventually(lambda: daemon.metric("cycles_total") >= 2)
    assert daemon.get("/healthz").ok
    assert daemon.stop() == 0
    assert site.aws.calls["DescribeInstances"] <= 3


def test_the_token_guards_all_but_the_probes_and_metrics(site):
    stale(site)
    site.settings["http"]["token"] = TOKEN
    daemon = site.serve().ready()
    assert [daemon.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
    for wrong in ({}, {"Authorization": "Bearer no"}, {"Authorization": "Basic !"}, {"Authorization": "Bearer é"}):
        answers = [daemon.get(path, headers=wrong) for path in ("/", "/api/status")] + [daemon.trigger(headers=wrong)]
        assert [answer.status_code for answer in answers] == [401] * 3
    assert daemon.get("/", auth=("anyone", TOKEN)).ok
    status = daemon.get("/api/status", headers={"Authorization": f"Bearer {TOKEN}"}).json()
    assert [(i["target"], i["root"], i["severity"]) for i in status["incidents"]] == [
        ("prod", "aws_instance.web", "critical")
    ]
    assert daemon.metric("open_findings", severity="critical", kind="stale_dependent") == 1
    assert daemon.metric("deliveries_total", result="sent") == 2
    assert daemon.metric("aws_calls_total") == site.aws.calls.total()
    assert TOKEN not in daemon.log.read_text()


def test_a_container_needs_only_variables_and_without_a_token_serves_only_open_routes(site):
    stale(site)
    variables = {
        "RECONCILER_STATE": str(site.folder / "terraform.tfstate"),
        "RECONCILER_PAGERDUTY_KEY": "routing-key",
        "RECONCILER_PAGERDUTY_URL": site.pager["url"],
        "RECONCILER_HEARTBEAT_URL": f"{site.receiver.url}/beat",
        "RECONCILER_SLACK_WEBHOOK_URL": "",
        "RECONCILER_CONFIRM_AFTER": "0s",
        "RECONCILER_LISTEN": "0.0.0.0:0",
    }
    site.daemons.append(daemon := Daemon(site.folder / "log", env=os.environ | variables))
    daemon.ready()
    assert (site.pages, len(site.receiver.at("/beat"))) == (["trigger"], 1)
    assert [daemon.get(path).status_code for path in ("/metrics", "/", "/api/status")] == [200, 403, 403]
    assert daemon.trigger().status_code == 403


def test_a_trigger_for_a_busy_target_is_not_lost_when_watching_is_off(site):
    healthy(site)
    daemon = site.serve().ready()
    with closing(Store.open(f"sqlite:///{site.folder}/reconciler.db")) as store, store.locks.holding("target prod"):
        stale(site)
        daemon.cycle()
        assert site.pages == []
    site.receiver.wait_for(1, "/pager", timeout=30)


def test_names_that_are_not_text_break_no_route(site):
    stale(site, "caf\udce9/terraform.tfstate")
    site.settings["targets"] = [{"state": "*/terraform.tfstate"}]
    daemon = site.serve().ready()
    (incident,) = daemon.get("/api/status").json()["incidents"]
    assert [daemon.get(path).status_code for path in ("/", f"/incident?key={incident['key']}")] == [200, 200]

"""The daemon outlives a lost store, a clock that steps back, a reload and its own bugs."""

import signal
import threading

import pytest

from tests.support import builders as b
from tests.support.daemon import eventually
from tests.support.linked_states import put
from tests.support.running import locked
from tests.support.stalls import paged, patch_command, restarted, script

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("cause", ["has been deleted", "is not writable"])
def test_a_lost_store_is_shown_everywhere_told_once_and_resolved(site, monkeypatch, cause):
    store, away = site.folder / "reconciler.db", site.folder / "away.db"
    # Root may write to anything, so go by the owner's permission.
    by_owner = """
        import os
        os.access = lambda path, mode, **_: os.path.exists(path) and os.stat(path).st_mode >> 6 & mode == mode
    """
    patch_command(site, monkeypatch, by_owner)
    daemon = site.serve().ready()
    store.rename(away) if "deleted" in cause else store.chmod(0o400)
    daemon.cycle()
    daemon.cycle()
    for path in ("/", "/api/status", "/healthz"):
        answer = daemon.get(path)
        assert (path, answer.status_code, cause in answer.text) == (path, 503, True)
    assert (site.pages, site.events) == (["trigger"], ["opened"])

    away.rename(store) if "deleted" in cause else store.chmod(0o600)
    daemon.cycle()
    assert [daemon.get(path).status_code for path in ("/", "/api/status", "/healthz")] == [200] * 3
    assert (site.pages, site.events) == (["trigger", "resolve"], ["opened", "resolved"])
    assert len({body["dedup_key"] for body in site.receiver.bodies("/pager")}) == 1


@pytest.mark.parametrize("schedule", [{"every": "1s"}, {"cron": "* * * * *"}])
def test_cycles_go_on_when_the_clock_steps_back(site, monkeypatch, schedule):
    always_earlier = """
        import datetime, itertools
        from reconciler.util import clock
        start, hours = datetime.datetime(2026, 1, 1, 0, 0, 58, tzinfo=datetime.UTC), itertools.count()
        clock.utc_now = lambda: start - datetime.timedelta(hours=next(hours))
    """
    patch_command(site, monkeypatch, always_earlier)
    site.settings["schedule"] = schedule | {"watch": "0s", "jitter": "0s"}
    daemon = site.serve().ready()
    site.move(b.NEW)
    eventually(lambda: site.pages and daemon.metric("cycles_total", scope="complete", result="good") >= 3)
    assert daemon.get("/healthz").ok


def test_a_working_directory_stays_locked_across_a_reload(site):
    gate, log = site.folder / "gate", site.folder / "commands"
    steps = f"echo start >> {log}; until [ -e {gate} ]; do sleep 0.05; done; echo end >> {log}; exit 1"
    binary = script(site.folder / "terraform", steps)
    first, second, elsewhere = restarted(site, "abc", binary=binary, workdir=".")
    elsewhere["refresh"] = {"workdir": "c", "binary": script(site.folder / "other", "touch ran; exit 1")}
    site.settings |= {"targets": [first], "parallel_refreshes": 3}
    daemon = site.serve()
    try:
        eventually(log.exists)
        site.settings["targets"] = [first, second, elsewhere]
        site.write()
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: daemon.events("refresh"))  # of `c`, which was asked for after that of `b`
        assert log.read_text().split() == ["start"]
    finally:
        gate.touch()
    eventually(lambda: {event["target"] for event in daemon.events("refresh")} == set("abc"))
    # `a` was busy during the reload, so it is checked again, and a third run may have begun.
    assert log.read_text().split()[:4] == ["start", "end", "start", "end"]


@pytest.mark.parametrize("broken", ["Metrics.count_targets", "_send_heartbeat"])
def test_an_exception_after_a_cycle_is_logged_and_the_next_cycle_runs(site, monkeypatch, broken):
    patch_command(site, monkeypatch, f"from reconciler.cycle import metrics; metrics.{broken} = lambda *_: 1 / 0")
    site.settings["heartbeat_url"] = f"{site.receiver.url}/beat"
    daemon = site.serve().ready()
    site.move(b.NEW)
    daemon.cycle()
    eventually(lambda: len(daemon.events("the end of a cycle failed")) == 2)
    assert (site.pages, daemon.get("/healthz").ok, daemon.stop()) == (["trigger"], True, 0)


def test_a_hanging_refresh_delays_no_page_for_a_copy_in_another_state(site):
    binary = script(site.folder / "terraform", "exec sleep 60")
    put(site.folder, "net", b.instance("web", b.OLD), outputs={"ip": b.OLD})
    put(site.folder, "dns", b.record("www", b.OLD))
    net, dns = ({"name": name, "state": f"{name}/terraform.tfstate"} for name in ("net", "dns"))
    site.settings["targets"] = [net | {"refresh": {"workdir": "net", "binary": binary}}, dns]
    site.settings["schedule"]["watch"] = "100ms"
    daemon = site.serve().ready()
    site.move(b.NEW)
    put(site.folder, "net", b.instance("web", b.OLD), outputs={"ip": b.OLD}, serial=30)
    eventually(lambda: site.pages, 30)
    assert (daemon.events("refresh"), daemon.stop()) == ([], 0)


def test_a_finding_that_waited_for_a_lock_pages_while_another_region_hangs(site, monkeypatch):
    patch_command(site, monkeypatch, "from reconciler.cycle import context; context.PAUSE_SECONDS = 0.1")
    release = threading.Event()
    site.aws.on_call = lambda call: call.region == "eu-west-1" and release.wait(60)
    site.settings["targets"] = restarted(site, ["far"], region="eu-west-1") + restarted(site, ["near"])
    site.settings["confirm_after"] = "10ms"
    try:
        with locked(site.folder / "near/terraform.tfstate"):
            daemon = site.serve()
            eventually(lambda: any(target["waiting"] for target in daemon.get("/api/status").json()["targets"]))
        assert eventually(lambda: paged(site), 30) == ["near"]
    finally:
        release.set()
    eventually(lambda: paged(site) == ["near", "far"])

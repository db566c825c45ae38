"""A real PostgreSQL stops and starts under the daemon, which may be replaced meanwhile."""

import itertools
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa

from reconciler.store import Store, reconnecting
from reconciler.store.reconnecting import NoConnectionError
from tests.support import builders as b
from tests.support.alertmanager import Alertmanager
from tests.support.daemon import eventually
from tests.support.postgres import PASSWORD, server
from tests.support.stalls import patch_command

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("outage")]
_numbers = itertools.count()


@pytest.fixture(scope="module")
def own_server():
    with server() as running:
        yield running


@pytest.fixture
def database(own_server, site):
    own_server.start()
    name = f"outage_{next(_numbers)}"
    with psycopg.connect(f"{own_server.url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    site.settings |= {"store": f"{own_server.url}/{name}", "data_dir": "data"}
    site.settings["sinks"].append(site.chat)
    return own_server


@pytest.fixture
def no_minute(site, monkeypatch):
    code = """
        from reconciler.daemon import service
        from reconciler.store import reconnecting
        reconnecting.RETRY_SECONDS, service._RECHECK_SECONDS = 0, 0.2
    """
    patch_command(site, monkeypatch, code)


def heard(site):
    return site.pages, site.events, len(site.receiver.at("/chat"))


def test_a_restart_of_postgresql_only_delays_the_cycle(site, database):
    daemon = site.serve().ready()
    database.stop()
    site.move(b.NEW)
    daemon.trigger()
    eventually(lambda: daemon.events("waiting for the store"))
    assert [daemon.get(path).status_code for path in ("/livez", "/healthz", "/api/status")] == [200, 200, 503]
    database.start()
    eventually(lambda: daemon.metric("cycles_total", result="good") >= 2)
    assert [body["root"] for body in site.receiver.bodies("/feed")] == ["aws_instance.web"]
    assert (site.pages, daemon.metric("cycles_total", result="error")) == (["trigger"], 0)


def test_a_healthy_start_sends_nothing(site, database):
    for _ in range(2):
        daemon = site.serve().ready()
        daemon.cycle()
        daemon.kill()
    assert heard(site) == ([], [], 0)


@pytest.mark.parametrize("keeps_disk", [True, False])
@pytest.mark.parametrize("still_down", [True, False])
def test_the_page_resolves_after_the_daemon_is_replaced(site, database, no_minute, keeps_disk, still_down):
    first = site.serve().ready()
    database.stop()
    first.cycle()
    assert heard(site) == (["trigger"], ["opened"], 1)
    assert [first.get(path).status_code for path in ("/livez", "/healthz")] == [200, 503]
    first.kill()
    if not keeps_disk:
        shutil.rmtree(site.folder / "data")
    if not still_down:
        database.start()
    second = site.serve().ready()
    assert (second.get("/livez").ok, second.get("/healthz").ok) == (True, not still_down)
    database.start()
    eventually(lambda: second.metric("cycles_total", result="good"))

    again = still_down and not keeps_disk
    events = ["opened"] + ["opened"] * again + ["resolved"] * (keeps_disk or again)
    assert heard(site) == (["trigger"] * (1 + again) + ["resolve"], events, len(events))


def test_a_daemon_that_starts_before_its_database_waits_and_makes_its_tables(site, database):
    database.stop()
    daemon = site.serve()
    eventually(lambda: daemon.events("waiting for the store"))
    database.start()
    assert daemon.ready().metric("cycles_total", result="good") == 1
    # It may be the replacement of a pod that paged. PagerDuty shows nobody a resolve of nothing.
    assert eventually(lambda: site.pages) and heard(site) == (["resolve"], [], 0)


def test_sigterm_ends_the_wait_and_pages_nobody(site, database):
    daemon = site.serve().ready()
    database.stop()
    daemon.trigger()
    eventually(lambda: daemon.events("waiting for the store"))
    assert (daemon.stop(), len(daemon.events("stopped")), site.receiver.requests) == (0, 1, [])
    assert not daemon.events("stopped without waiting")


def test_a_sink_that_is_added_during_an_outage_hears_of_it(site, database, no_minute):
    daemon = site.serve().ready()
    database.stop()
    daemon.cycle()
    site.settings["sinks"].append({"type": "webhook", "url": f"{site.receiver.url}/added"})
    site.write()
    daemon.process.send_signal(signal.SIGHUP)
    site.receiver.wait_for(1, "/added", timeout=60)
    assert heard(site) == (["trigger"], ["opened"], 1)


def test_a_wrong_password_still_ends_the_daemon_at_its_start(site, database):
    site.settings["store"] = site.settings["store"].replace(PASSWORD, "another-password")
    result = site("serve")
    assert (result.code, "password authentication failed" in result.stderr) == (1, True)


def test_each_outage_has_one_minute_which_all_calls_share(site, database, monkeypatch):
    pauses = []
    monkeypatch.setattr(reconnecting, "time", SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append))
    with closing(Store.open(site.settings["store"])) as store:
        for minutes in (1, 2):
            database.stop()
            for use in (store.verify, store.targets.records, lambda: store.locks.acquire("incidents")):
                with pytest.raises(NoConnectionError, match="PostgreSQL cannot be used"):
                    use()
                assert sum(pauses) == 60 * minutes
            database.start()
            store.verify()


def test_a_read_that_is_cut_off_starts_again(site, database):
    url, stop = site.settings["store"], threading.Event()
    with closing(Store.open(url, stop)) as store, ThreadPoolExecutor() as pool, psycopg.connect(url) as other:
        other.execute("SELECT pg_advisory_lock(1)")
        read = pool.submit(store.database.rows, sa.select(sa.literal("read"), sa.func.pg_advisory_xact_lock(1)))
        cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE NOT granted"
        eventually(lambda: other.execute(cut).fetchall())
        other.execute("SELECT pg_advisory_unlock(1)")
        assert read.result(60)[0][0] == "read"


def test_alertmanager_ends_the_alert_of_a_daemon_that_left_no_file(site, database, no_minute, tmp_path):
    with Alertmanager(tmp_path) as alertmanager:
        site.settings |= {"sinks": [{"type": "alertmanager", "url": alertmanager.url}]}
        first = site.serve().ready()
        database.stop()
        first.cycle()
        assert [alert["labels"]["resource"] for alert in alertmanager.alerts()] == ["the store"]
        first.kill()
        shutil.rmtree(site.folder / "data")
        database.start()
        second = site.serve().ready()
        assert (alertmanager.alerts(), second.events("not delivered")) == ([], [])

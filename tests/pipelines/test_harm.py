"""Where an apply of the whole root could do harm, or a held page would wait for nothing."""

import signal
import threading
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from reconciler.model.actions import Action
from reconciler.model.findings import Finding, RefreshResult, Summary
from reconciler.pipelines.scope import scope_of
from tests.pipelines.chain import COMMAND, Chain
from tests.support import builders as b
from tests.support.daemon import eventually
from tests.support.incidents import REPORTED
from tests.support.linked_states import put

ONE = [("edge", "net")]


def script(text):
    """`"$@"` in it is the usual pipeline."""
    return COMMAND | {"command": ["sh", "-c", text, "sh", *COMMAND["command"]]}


def details(chain):
    (page,) = chain.triggers
    return str(page["custom_details"])


def own_record(site):
    """`net` alone, with a record on its own host, which has restarted."""
    chain = Chain(site, [])
    put(site.folder, "net", b.instance("web", b.OLD), b.record("www", b.OLD, depends=["aws_instance.web"]))
    chain.targets["net"]["pipeline"] = COMMAND
    site.move(b.NEW)
    return chain


def test_a_failover_by_hand_is_not_undone(site):
    chain = Chain(site, [])
    next(each for each in REPORTED if each.name == "floating-private-ip").stage(site.folder / "net", site.aws)
    chain.targets["net"]["pipeline"] = COMMAND
    said = chain.run().reports["net"].pipeline
    assert (chain.asked, "may undo a change to aws_instance.a" in said[0]) == ([], True)


def test_a_record_that_was_changed_in_route_53_is_not_overwritten():
    record = Finding(
        kind="stale_dependent",
        address="www",
        severity="warning",
        remedy="refresh",
        summary=Summary(""),
        live_dns="corrected",
    )
    found = [replace(record, action=Action("refresh"))]
    scope = scope_of(found, found, SimpleNamespace(lineage_serial="", resources=()), timedelta(), we_refresh=False)
    assert scope.obstacle == "an apply of the whole root may undo a change to www"


def test_a_failed_refresh_is_not_left_to_an_apply(site):
    chain = own_record(site)
    chain.targets["net"]["refresh"] = {"workdir": "net", "binary": "/bin/false"}
    chain.run()
    assert (chain.asked, "its refresh did not go through" in details(chain)) == ([], True)


def test_it_is_not_asked_after_a_check_that_missed_something(site):
    chain = own_record(site)
    chain.targets["net"]["dns"] = True
    site.aws.fail("AccessDenied", 403, service="route53")
    chain.run()
    assert (chain.asked, "the last check was incomplete" in details(chain)) == ([], True)


def test_a_state_that_a_refresh_may_have_damaged_holds_no_page_and_feeds_no_apply(site):
    chain = Chain(site, ONE).broken()
    chain.targets["edge"]["pipeline"]["veto"] = ["false"]
    chain.run()
    with site.parts() as parts:
        records = parts.store.targets.records()
        records["net"] = replace(records["net"], refresh=RefreshResult("applied", "", trouble=True, urgent=True))
        (incident,) = parts.notifier.advanced({}, records, {}, (), site.now)
    assert (incident.hold, [note for note in incident.pipelines if note.standing == "due"]) == (None, [])


def test_a_run_that_failed_halfway_is_not_repeated_until_someone_has_applied(site):
    chain = Chain(site, ONE, script('"$@"; exit 1')).broken()
    chain.behave("edge", "bump")
    chain.run()
    chain.run()
    assert (chain.asked, "a run failed halfway" in details(chain)) == (["edge"], True)
    chain.write("edge", "net", b.OLD, serial=9)
    chain.run()
    assert chain.asked == ["edge"] * 2


def test_chat_hears_that_a_run_failed_after_mending_it(site):
    chain = Chain(site, ONE, script('"$@"; echo no quota; exit 1')).broken()
    chain.run()
    assert "The pipeline of edge mended it, and then failed: exit code 1: no quota" in chain.chat[-1]
    assert site.pages == []


@pytest.mark.parametrize("ending", ["echo no quota", "echo Error: no quota; seq 20"])
def test_the_page_quotes_the_cause_and_not_the_start_of_a_long_log(site, ending):
    chain = Chain(site, ONE, script(f"seq 9000; {ending}; exit 1")).broken()
    chain.run()
    assert "no quota" in details(chain)


def test_a_secret_that_only_the_state_upstream_has_so_far_is_not_quoted(site):
    chain = Chain(site, ONE, script("echo Error: CANARY-new is too short; exit 1")).broken()
    outputs = {"ip": b.NEW, "password": b.Sensitive("CANARY-new")}
    put(site.folder, "net", b.instance("web", b.NEW), outputs=outputs, serial=9)
    chain.run()
    assert "is too short" in details(chain)
    assert "CANARY" not in details(chain)


@pytest.mark.parametrize("more", [{}, {"pipeline": COMMAND}])
def test_a_page_does_not_wait_for_a_state_upstream_where_nothing_will_act(site, more):
    chain = Chain(site, ONE)
    chain.targets["net"] |= {"max_severity": "info"} | more
    site.move(b.NEW)
    chain.run()
    assert (chain.asked, site.pages) == ([], ["trigger"])


def test_a_sink_that_hangs_does_not_keep_a_held_page_past_its_deadline(site):
    chain = Chain(site, ONE, COMMAND | {"deadline": "1s", "timeout": "1m"}).broken()
    chain.behave("edge", "wait")
    answer = threading.Event()
    site.receiver.on_request = lambda request: request.path == "/chat" and answer.wait(60)
    site.serve()
    try:
        eventually(lambda: chain.asked)
        eventually(lambda: chain.triggers, timeout=9)  # before chat's request times out
    finally:
        answer.set()
        (site.folder / "edge" / "behaviour").unlink()


def test_a_reload_leaves_a_run_alone_and_a_stop_has_the_next_process_page(site):
    chain = Chain(site).broken()
    chain.behave("mid", "wait")
    chain.behave("edge", "wait")
    daemon = site.serve()
    eventually(lambda: chain.asked)
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: daemon.events("configuration reloaded"))
    (site.folder / "mid" / "behaviour").unlink()
    eventually(lambda: "edge" in chain.asked)
    assert (daemon.stop(), site.pages) == (0, [])
    chain.run(minutes=5)
    assert (chain.asked, "interrupted as reconciler stopped" in details(chain)) == (["mid", "edge"], True)

import asyncio
import json
import signal
import threading
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

from reconciler.config.load import load_config
from reconciler.cycle.context import Cycle
from reconciler.cycle.run import run_cycle
from reconciler.daemon.ec2_watcher import Ec2Watcher
from reconciler.daemon.watcher import Watcher
from reconciler.model.targets import Shard
from reconciler.scan.ec2 import Ec2Reader
from tests.cycle.test_shards import name_in
from tests.support import builders as b
from tests.support.daemon import eventually
from tests.support.linked_states import put
from tests.support.running import contents

TARGETS = [{"name": "{dir}", "state": "*/terraform.tfstate"}]
OTHER, FAR = "198.51.100.200", "eu-west-1"
WEB, DB = b.live_instance("web", b.OLD), b.live_instance("db", OTHER)
RESTARTED = b.live_instance("web", b.NEW)


class Watched:
    """A watcher whose polls, and the checks that they ask for, happen when the test says."""

    def __init__(self, parts):
        self.parts, self.due = parts, []
        self.watcher = Ec2Watcher(parts.scanner, Ec2Reader(parts.refresher.clients), self.due.extend)
        parts.scanner.on_checked = self.watcher.note
        self.cycle()

    def cycle(self, only=None):
        return asyncio.run(run_cycle(Cycle(self.parts, only)))

    def poll(self, *, check=True):
        """The names of the targets that it has checked."""
        self.due.clear()
        for region in self.watcher.regions():
            asyncio.run(self.watcher.poll(region))
        if check and self.due:
            self.cycle(self.due)
        return sorted(target.name for target in self.due)


@pytest.fixture
def site(site):
    site.settings["targets"] = TARGETS
    put(site.folder, "web", b.instance("web", b.OLD), b.record("www", b.OLD, depends=["aws_instance.web"]))
    put(site.folder, "db", b.instance("db", OTHER))
    site.aws.put(WEB, DB)
    return site


@pytest.fixture
def watch(site):
    with ExitStack() as stack:
        yield lambda: Watched(stack.enter_context(site.parts()))


def data(type_, name, id_, **attributes):
    return b.resource(type_, name, mode="data", id=id_, arn=f"arn:aws:ec2:{b.REGION}:{b.ACCOUNT}:x/{id_}", **attributes)


def tagged(**tags):
    return b.live_instance("web", b.OLD, Tags=[{"Key": key, "Value": value} for key, value in tags.items()])


@pytest.mark.slow
def test_a_restart_pages_long_before_the_next_cycle_and_only_what_it_affects_is_checked(site):
    put(site.folder, "dns", b.record("api", b.OLD))
    site.settings |= {"schedule": {"every": "1h", "watch": "0s", "watch_ec2": "200ms"}, "confirm_after": "200ms"}
    daemon = site.serve().ready()

    def checked_at():
        return {target["name"]: target["checked_at"] for target in daemon.get("/api/status").json()["targets"]}

    before = checked_at()
    site.aws.put(RESTARTED, DB)
    (page,) = site.receiver.wait_for(1, "/pager", timeout=30)
    assert (page.json["payload"]["source"], page.json["payload"]["component"]) == ("web", "aws_instance.web")
    eventually(lambda: "aws_route53_record.api" in daemon.get("/api/status").text)  # it asks EC2 nothing itself
    assert checked_at()["db"] == before["db"]
    assert {event["targets"] for event in daemon.events("EC2 has changed")} == {"web"}
    assert daemon.metric("cycles_total", scope="complete") == 1

    site.settings["targets"] = [{"name": "renamed", "state": "db/terraform.tfstate"}]
    site.write()
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: daemon.metric("cycles_total", scope="complete") == 2)
    site.aws.put(WEB, b.live_instance("db", b.EIP))
    eventually(lambda: daemon.events("EC2 has changed")[-1]["targets"] == "renamed")
    assert daemon.stop() == 0


def test_a_poll_reads_only_ec2_and_compares_with_what_the_last_check_saw(site, watch):
    watched = watch()
    stored = contents(site.settings["store"])
    site.aws.calls.clear()
    site.aws.put(RESTARTED, DB)  # before the first poll
    (site.folder / "web").rename(site.folder / "away")
    assert watched.poll(check=False) == ["web"]
    assert site.aws.calls == {"DescribeInstances": 1, "DescribeAddresses": 1}
    assert contents(site.settings["store"]) == stored

    (site.folder / "away").rename(site.folder / "web")
    watched.cycle()
    assert (watched.poll(), site.pages) == ([], ["trigger"])
    site.aws.put(WEB, DB)
    assert (watched.poll(), watched.poll(), site.pages) == (["web"], [], ["trigger", "resolve"])


@pytest.mark.parametrize(
    ("live", "changed"),
    [
        ([b.live_instance("web", "", status="stopped")], True),
        ([b.live_instance("web", status="terminated")], True),
        ([], True),
        ([b.live_instance("web", b.OLD, InstanceType="m5.large")], True),
        ([b.live_instance("web", b.OLD, groups=["sg-1"])], True),
        ([b.live_instance("web"), b.live_eip("web", on="web")], True),
        ([WEB, b.live_eip("kept", b.OLD)], True),
        ([b.live_instance("web", b.OLD, LaunchTime=datetime(2030, 1, 1, tzinfo=UTC))], False),
        ([tagged(team="a")], False),
        ([WEB, b.live_instance("stranger"), b.live_eip("stranger", on="stranger")], False),
    ],
)
def test_only_what_the_checks_use_is_a_change(site, watch, live, changed):
    watched = watch()
    site.aws.put(DB, *live)
    assert (watched.poll(), watched.poll()) == (["web"] * changed, [])


def test_order_is_no_change(site, watch):
    def account(step):
        lists = {"groups": ["sg-1", "sg-2"], "secondary": ["10.0.0.1", "10.0.0.2"], "ipv6": ["2600::1", "2600::2"]}
        eips = [b.live_eip(f"e{n}", f"203.0.113.{n}", on="nic", PrivateIpAddress=f"10.1.0.{n}") for n in (1, 2)]
        web = b.live_instance("web", b.OLD, **{name: members[::step] for name, members in lists.items()})
        site.aws.put(*[web, DB, b.live_eni("nic", "10.1.0.1", *["10.1.0.2", "10.1.0.3"][::step]), *eips][::step])

    put(site.folder, "nic", b.eni("nic", "10.1.0.1", "10.1.0.2", "10.1.0.3"))
    account(1)
    watched = watch()
    account(-1)
    assert watched.poll() == []


def test_tags_count_where_they_are_compared(site, watch):
    site.settings["checks"] = {"compare_tags": True, "ignore_tags": ["patched*"]}
    watched = watch()
    site.aws.put(DB, tagged(patched_at="today", **{"aws:x": "y"}))
    assert watched.poll() == []
    site.aws.put(DB, tagged(team="a"))
    assert watched.poll() == ["web"]


@pytest.mark.parametrize(
    ("resource", "before", "after"),
    [
        (b.nat("x"), [b.live_nat("x")], [b.live_nat("x", b.NEW)]),
        (b.spot("x", b.NEW), [b.live_instance("x", b.NEW)], [b.live_instance("x", b.EIP)]),
        (b.eip("x"), [b.live_eip("x")], [b.live_instance("x"), b.live_eip("x", on="x")]),
        (b.eni("x"), [b.live_eni("x")], [b.live_eni("x"), b.live_eip("x", on="x")]),
        (b.attachment("x", on="db"), [b.live_eni("x", on="db")], [b.live_eni("x")]),
        (data("aws_nat_gateway", "x", b.ident("nat", "x"), public_ip=b.EIP), [b.live_nat("x")], []),
    ],
)
def test_each_kind_of_lookup_counts(site, watch, resource, before, after):
    site.settings["targets"] = [TARGETS[0] | {"aws": {"region": b.REGION}}]
    put(site.folder, "x", resource)
    site.aws.put(WEB, DB, *before)
    watched = watch()
    assert watched.poll() == []
    site.aws.put(WEB, DB, *after)
    assert (watched.poll(), watched.poll()) == (["x"], [])


def test_a_data_source_is_checked_for_an_ip_and_not_for_a_setting(site, watch):
    put(site.folder, "reader", data("aws_instance", "web", b.ident("i", "web"), public_ip=b.OLD))
    watched = watch()
    site.aws.put(DB, b.live_instance("web", b.OLD, InstanceType="m5.large"))
    assert watched.poll() == ["web"]
    site.aws.put(DB, RESTARTED)
    assert watched.poll() == ["reader", "web"]


@pytest.mark.parametrize(
    ("action", "event", "noticed"),
    [
        ("DescribeInstances", "a poll of EC2 failed", []),
        ("DescribeNatGateways", "part of a poll of EC2 failed", ["web"]),
    ],
)
def test_a_failed_poll_is_logged_and_loses_no_change(site, watch, capsys, action, event, noticed):
    put(site.folder, "reader", data("aws_nat_gateway", "out", b.ident("nat", "out"), public_ip=b.EIP))
    site.aws.put(WEB, DB, b.live_nat("out"))
    watched = watch()
    site.aws.put(RESTARTED, DB, b.live_nat("out"))
    site.aws.deny(action=action)
    assert watched.poll(check=False) == noticed
    logs = map(json.loads, capsys.readouterr().err.splitlines())
    assert action in next(entry["error"] for entry in logs if entry["event"] == event)
    site.aws.recover()
    assert watched.poll() == ["web"]


def test_a_target_that_cannot_be_checked_is_tried_twice_for_each_change(site, watch):
    watched = watch()
    (site.folder / "web/terraform.tfstate").write_text("{")
    for ip in (b.NEW, b.EIP):
        site.aws.put(b.live_instance("web", ip), DB)
        assert [watched.poll() for _ in range(4)] == [["web"], ["web"], [], []]


def test_a_state_that_has_gone_is_no_longer_asked_about(site, watch):
    watched = watch()
    (site.folder / "web/terraform.tfstate").unlink()
    watched.cycle()
    site.aws.put(DB)
    assert watched.poll() == []
    assert b.ident("i", "web") not in str([call.params for call in site.aws.log[-2:]])


def test_a_region_that_hangs_is_polled_once_and_holds_up_no_other(site, watch):
    put(site.folder, "far", b.instance("far", b.EIP, in_region=FAR))
    site.aws.put(b.live_instance("far", b.EIP), region=FAR)
    watched, release = watch(), threading.Event()
    site.aws.log.clear()
    site.aws.on_call = lambda call: call.region == FAR and release.wait(60)

    def calls(region):
        return sum(call.region == region for call in site.aws.log)

    async def run():
        running = asyncio.create_task(watched.watcher.run(0.01))
        await asyncio.to_thread(eventually, lambda: calls(FAR) and calls(b.REGION) > 6)
        site.aws.put(RESTARTED, DB)
        await asyncio.to_thread(eventually, lambda: watched.due)
        running.cancel()

    try:
        asyncio.run(run())
        assert (watched.due[0].name, calls(FAR)) == ("web", 1)
    finally:
        release.set()


def test_a_shard_revisits_and_so_polls_only_its_own_targets(site):
    names = [name_in(Shard(index, 2), "net") for index in range(2)]
    for name in names:
        put(site.folder, name)
    with site.parts() as parts:
        watcher = Watcher(parts.entries, Shard(0, 2))
        watcher.revisit(names, 0)
        assert [target.name for target in watcher.poll_revisits().targets] == names[:1]


@pytest.mark.parametrize(
    ("schedule", "seconds"), [({}, 60), ({"watch_ec2": "0s"}, 0), ({"watch_ec2": "never"}, 0), ({"watch": "0s"}, 60)]
)
def test_the_default_is_a_minute(site, schedule, seconds):
    site.settings["schedule"] = schedule
    assert load_config(site.write()).schedule.watch_ec2.total_seconds() == seconds

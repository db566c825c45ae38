"""What is slow or broken holds up only its own targets, and is handled when it answers."""

import pytest

from reconciler.scan import discovery
from reconciler.scan.load import Loader
from tests.support import builders as b
from tests.support.daemon import eventually, samples, total
from tests.support.linked_states import put
from tests.support.loopback import Response
from tests.support.stalls import paged, restarted

FAR = "eu-west-1"


@pytest.fixture(autouse=True)
def short_pause(site, monkeypatch):  # after `site`, which sets a long one
    monkeypatch.setattr("reconciler.cycle.context.PAUSE_SECONDS", 0.05)


@pytest.fixture(params=["region", "download", "listing"])
def hold_far(request, site, monkeypatch):
    """Keeps one kind of read of the target `far` from answering until a condition holds."""

    def hold(condition):
        def wait_if(is_far):
            return is_far and eventually(condition, 20)

        load, discover = Loader.load, discovery.discover
        if request.param == "region":
            site.aws.on_call = lambda call: wait_if((call.service, call.region) == ("ec2", FAR))
        elif request.param == "download":
            monkeypatch.setattr(Loader, "load", lambda self, t: (wait_if(t.name == "far"), load(self, t))[1])
        else:
            monkeypatch.setattr(discovery, "discover", lambda at, c: (wait_if("far/" in at), discover(at, c))[1])

    return hold


@pytest.mark.parametrize("confirm_after", ["0s", "10ms"])
def test_another_target_pages_first_and_the_slow_one_when_it_answers(site, hold_far, confirm_after):
    site.settings["targets"] = restarted(site, ["far"], region=FAR) + restarted(site, ["near"])
    site.settings["confirm_after"] = confirm_after
    hold_far(lambda: paged(site))
    result = site.run()
    assert (result.code, paged(site)) == (2, ["near", "far"])
    assert result.alarms >= {"aws_route53_record.near", "aws_route53_record.far"}


def test_a_slow_target_is_not_taken_for_one_that_has_gone(site, hold_far):
    site.settings["targets"] = restarted(site, ["far"], region=FAR)
    site.run()
    site.settings["targets"] += restarted(site, ["near"])
    hold_far(lambda: "near" in paged(site))
    assert (site.run().code, site.pages) == (2, ["trigger", "trigger"])


def test_a_rename_is_followed_while_another_target_is_slow(site, hold_far):
    far, near, new = restarted(site, ["far"], region=FAR) + restarted(site, ["near", "new"])
    site.settings["targets"] = [far, near]
    site.run()
    site.settings["targets"] = [far, near | {"name": "renamed"}, new]
    hold_far(lambda: "new" in paged(site))
    assert (site.run().code, sorted(paged(site))) == (2, ["far", "near", "new"])


def test_a_late_old_value_reaches_a_target_that_was_decided_earlier(site, hold_far):
    site.settings["targets"] = [*restarted(site, ["near"]), {"name": "far", "state": "far/terraform.tfstate"}]
    put(site.folder, "near", b.instance("near", b.EIP), b.record("www", b.OLD), outputs={"ip": b.EIP})
    put(site.folder, "far", b.instance("web", b.OLD, in_region=FAR))
    site.aws.put(b.live_instance("web", b.NEW), region=FAR)
    hold_far(lambda: site.events)
    assert site.run().one("aws_route53_record.www", severity="critical")["source_target"] == "far"
    assert paged(site) == ["far"]


def test_a_malformed_reply_fails_only_the_targets_in_its_region(site):
    site.settings["targets"] = restarted(site, ["far"], region=FAR) + restarted(site, ["near"])
    site.aws.put(b.live_instance("far", b.NEW, State=None), region=FAR)
    result = site.run()
    assert {target["name"]: target["status"] for target in result.targets} == {"far": "error", "near": "findings"}
    assert (result.code, paged(site)) == (1, ["near"])


def test_a_region_that_only_the_past_names_may_be_unreadable(site):
    now = b.state(b.instance("web", b.NEW), b.record("www", b.OLD))
    b.write(site.state, now, backup=b.state(b.instance("old", b.OLD, in_region=FAR), b.record("www", b.OLD)))
    site.move(b.NEW)
    site.settings["targets"][0]["dns"] = True  # any old value may be in a live record
    no_zones = "<ListHostedZonesResponse><HostedZones/><IsTruncated>false</IsTruncated></ListHostedZonesResponse>"
    site.aws.services["route53"] = lambda _: Response(200, no_zones)
    site.aws.deny(region=FAR)
    assert site.run().target["error"] is None
    assert any((call.service, call.region) == ("ec2", FAR) for call in site.aws.log)


@pytest.mark.slow
def test_a_run_that_is_stopped_counts_no_success(site):
    site.move(b.NEW)
    site.settings |= {"confirm_after": "10m", "metrics_file": "run.prom", "heartbeat_url": f"{site.receiver.url}/beat"}
    with site.started() as process:
        eventually(lambda: site.aws.calls["DescribeAddresses"])
        process.terminate()
        assert process.wait(60) == 1
    found = samples((site.folder / "run.prom").read_text())
    assert [total(found, "cycles_total", result=result) for result in ("good", "error")] == [0, 1]
    assert (total(found, "last_success_timestamp_seconds"), site.receiver.at("/beat")) == (0, [])

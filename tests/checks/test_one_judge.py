"""What every command has in common, since one judge speaks for all."""

import pytest

from reconciler.scan import stages
from tests.forecast.test_across import Upstream
from tests.support import builders as b
from tests.support import cli

OLD_V6, NEW_V6 = "2600:1f18::a", "2600:1f18::b"


def test_a_replaced_hosts_ipv6_address_has_its_successor(tmp_path):
    before = b.instance("web", b.OLD, id=b.ident("i", "first"), ipv6_addresses=[OLD_V6])
    records = [b.record("v4", b.OLD), b.record("v6", OLD_V6, type="AAAA")]
    after = b.instance("web", b.NEW, ipv6_addresses=[NEW_V6])
    state = b.write(tmp_path, b.state(after, *records), b.state(before, *records, serial=1))
    cli.check(state, "--offline").one("aws_route53_record.v6", recorded=OLD_V6, actual=NEW_V6)
    assert cli.run("check", state, "--offline").stdout.count("To end it") == 1


@pytest.mark.parametrize("now", [[], [NEW_V6, "2600:1f18::c"]])
def test_one_without_a_successor_ends_in_the_same_way(tmp_path, now):
    before = b.instance("web", b.OLD, id=b.ident("i", "first"), ipv6_addresses=[OLD_V6])
    records = [b.record("v4", b.OLD), b.record("v6", OLD_V6, type="AAAA")]
    after = b.instance("web", b.NEW, ipv6_addresses=now)
    state = b.write(tmp_path, b.state(after, *records), b.state(before, *records, serial=1))
    cli.check(state, "--offline").one("aws_route53_record.v6", recorded=OLD_V6, actual=None)
    assert cli.run("check", state, "--offline").stdout.count("To end it") == 1


def test_a_forecast_has_the_settings_of_its_own_target(tmp_path):
    plan = Upstream(tmp_path)
    plan.change(b.instance("web", b.OLD), {"instance_type": "t3.large"})
    plan.add("terraform_data.hosts", {"input": b.OLD}, {}, input={"references": ["aws_instance.web.public_ip"]})
    plan.across()
    (tmp_path / "net/prod.tfvars").touch()
    (tmp_path / "all.yaml").write_text(
        "targets: [{name: net, state: net/terraform.tfstate, "
        "refresh: {workdir: net, binary: tofu, var_files: [prod.tfvars]}}]\n"
        "checks: {extra_traffic_types: [terraform_data]}\n"
    )
    result = plan.run("--config", tmp_path / "all.yaml", "--format", "json")
    advice = result.one("terraform_data.hosts", severity="critical")["advice"]
    assert "tofu -chdir=" in advice
    assert "prod.tfvars" in advice


def test_a_target_whose_checks_run_too_long_fails_alone(site, monkeypatch):
    site.record(b.OLD, dns=b.OLD, name="slow.tfstate")
    site.settings["targets"].insert(0, {"name": "slow", "state": "slow.tfstate"})
    site.move(b.NEW)
    check, seconds = stages.check, [0]

    def slow_check(facts):
        seconds[0] += (stages.CHECK_SECONDS + 1) * (facts.target == "slow")
        return check(facts)

    monkeypatch.setattr(stages, "thread_time", lambda: seconds[0])
    monkeypatch.setattr(stages, "check", slow_check)
    targets = {target["name"]: target for target in site.run().targets}
    assert "stopped after 60 s of CPU time" in targets["slow"]["error"]
    assert targets["prod"]["status"] == "findings"
    assert any("aws_instance.web" in page["payload"]["summary"] for page in site.receiver.bodies("/pager/v2/enqueue"))

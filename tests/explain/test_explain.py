"""`reconciler explain`."""

import pytest

from tests.checks import test_ip_targets as ip_targets
from tests.support import builders as b
from tests.support import cases, cli
from tests.support.linked_states import check, copy_of, put, via

RECORD = "aws_route53_record.www"
KEY, NEXT_KEY = (f"arn:aws:secretsmanager:us-east-1:{b.ACCOUNT}:secret:{name}" for name in ("hunter2", "hunter3"))


def explain(site, subject, *flags):
    result = site("explain", subject, "--format", "json", *flags)
    assert result.code == 0, result.stderr
    return result.target


def only_copy(site, subject=RECORD, *flags):
    (copy,) = explain(site, subject, *flags)["copies"]
    return copy


def across(folder, subject, *flags):
    check(folder, "--offline")
    return cli.run("explain", subject, "--config", folder / "estate.yaml", "--offline", *flags)


def test_a_stale_dependent_has_the_finding_that_check_reports(site):
    site.move(b.NEW)
    copy, finding = only_copy(site), site("check", "--format", "json").one(RECORD)
    assert (copy["value"], copy["verdict"], copy["rule"]) == (b.OLD, "stale", finding["rule"])
    assert [copy["finding"][key] for key in ("id", "severity", "quiet")] == [finding["id"], "critical", None]
    assert any("aws_instance.web had it" in fact and b.NEW in fact for fact in copy["facts"])


def test_a_right_dependent_says_who_has_the_value_and_what_the_code_reads(site):
    code = 'resource "aws_instance" "web" {}\nresource "aws_route53_record" "www" {\n records = [%s]\n}\n'
    (site.folder / "main.tf").write_text(code % "aws_instance.web.public_ip")
    copy = only_copy(site)
    assert (copy["verdict"], copy["finding"]) == ("right", None)
    assert {"aws_instance.web has the value.", "The code reads aws_instance.web there."} <= set(copy["facts"])
    assert "No finding, so nothing pages." in site("explain", RECORD).stdout


def test_a_constant_is_unknown_and_offline_says_what_was_not_read(site):
    b.write(site.state, b.state(b.record("www", "8.8.8.8")))
    assert only_copy(site)["verdict"] == "unknown"
    assert "EC2 was not read" in site("explain", RECORD, "--offline").stdout


@pytest.mark.parametrize("subject", ["aws_instance.web", b.OLD, b.public_dns(b.OLD)])
def test_an_owner_or_a_value_has_its_copies_and_the_other_findings(site, subject):
    site.move(b.NEW)
    target = explain(site, subject)
    assert {c["address"] for c in target["copies"] if c["verdict"] == "stale"} == {RECORD, "output.ip"}
    assert "ip-drift" in {finding["rule"] for finding in target["findings"]}


def test_it_says_why_a_finding_pages_nobody(site):
    site.move(b.NEW)
    site("baseline")
    assert only_copy(site)["finding"]["quiet"] == "it is in the baseline"
    site.settings["ignore"] = [{"address": "output.*", "reason": "unused"}, {"address": RECORD, "reason": "retired"}]
    assert only_copy(site)["finding"]["quiet"] == "ignore[1] covers it (retired)"


def outcome(site):
    finding = only_copy(site)["finding"]
    return f"{', '.join(finding['told']) or 'nobody'}: {finding['quiet']}"


def test_it_says_what_the_store_shows_of_the_page(site):
    site.run()
    site.move(b.NEW)
    assert outcome(site) == "nobody: no cycle has recorded it yet"
    site("silence", "add", "--address", "aws_instance.web", "--reason", "moving house")
    site.run()
    assert outcome(site).startswith("nobody: silence 1 covers it until 20")
    assert "(moving house)." in site("explain", RECORD).stdout
    site("silence", "expire", "1")
    assert outcome(site) == "nobody: pager has not been told yet; feed has not been told yet"
    site.run()
    assert outcome(site) == "feed, pager: None"
    assert "Finding: critical. Told: feed, pager.\n" in site("explain", RECORD).stdout
    site.settings["quiet"] = [{"start": "00:00", "end": "00:00", "reason": "freeze"}]
    assert "Told: feed, pager. Held back: quiet[0] covers it (freeze)." in site("explain", RECORD).stdout


def test_it_says_what_waits_and_what_is_capped(site):
    site.settings["alerts"] = {"grace": "1h"}
    site.move(b.NEW)
    site.run()
    assert outcome(site).startswith("nobody: it is new")
    site.settings["targets"][0]["max_severity"] = "info"
    assert outcome(site) == "nobody: max_severity lowers it to info"


def test_it_names_a_sink_that_fails(site):
    site.move(b.NEW)
    site.receiver.reply(403, path="/pager", times=None)
    site.run()
    assert outcome(site).startswith("feed: messages to pager are failing")


def test_it_says_why_one_sink_was_not_told(site):
    site.settings["targets"][0]["max_severity"] = "warning"
    site.move(b.NEW)
    site.run()
    assert outcome(site) == "feed: pager takes nothing below critical, and max_severity lowers this to warning"


def test_a_sink_that_heard_of_a_warning_has_not_been_told_that_it_is_critical(site):
    site.settings["targets"][0]["max_severity"] = "warning"
    site.move(b.NEW)
    site.run()
    del site.settings["targets"][0]["max_severity"]
    site.receiver.reply(403, path="/feed", times=None)
    site.run()
    assert outcome(site).startswith("pager: messages to feed are failing")


def test_a_renamed_target_keeps_its_page(site):
    site.move(b.NEW)
    site.run()
    site.settings["targets"][0]["name"] = "production"
    assert outcome(site) == "feed, pager: None"


def test_a_state_read_offline_does_not_overrule_what_ec2_showed(site):
    site.move(b.NEW)
    site.run()
    copy = only_copy(site, RECORD, "--offline")
    assert (copy["verdict"], copy["finding"]["severity"]) == ("unknown", "critical")
    assert f"it has {b.OLD} now" not in str(copy)
    assert site("check", "--offline").code == 2


def test_a_copy_has_the_finding_of_a_rule_that_judges_no_copies(site):
    b.write(site.state, b.state(ip_targets.vpc(), ip_targets.GROUP, ip_targets.target()))
    assert only_copy(site, ip_targets.IP)["finding"]["rule"] == "dead-target"
    copies = explain(site, ip_targets.TARGET)["copies"]
    assert {c["attribute"]: bool(c["finding"]) for c in copies} == {"target_id": True, "target_group_arn": False}


def test_a_value_that_only_a_data_source_finds(site):
    web = b.ident("i", "web")
    found = b.resource(
        "aws_instance", "web", mode="data", id=web, public_ip=b.OLD, arn=b._arn(b.REGION, f"instance/{web}")
    )
    b.write(site.state, b.state(found, b.record("www", b.OLD, depends=["data.aws_instance.web"])))
    site.move(b.NEW)
    assert only_copy(site)["verdict"] == "stale"
    assert "EC2 shows the value on what data.aws_instance.web read." in site("explain", b.NEW).stdout


def two_stale_records(site, other_state=None):
    web = b.instance("web", b.OLD), b.record("www", b.OLD, depends=["aws_instance.web"])
    db = b.instance("db", "192.0.2.9"), b.record("db", "192.0.2.9", depends=["aws_instance.db"])
    b.write(site.state, b.state(*web, *(() if other_state else db)))
    if other_state:
        b.write(site.folder / other_state, b.state(*db, lineage="other"))
        site.settings["targets"].append({"name": "dev", "state": other_state})
    site.aws.put(b.live_instance("web", b.NEW), b.live_instance("db", "192.0.2.10"))


def test_a_sink_that_fails_for_another_target_holds_nothing_back(site):
    two_stale_records(site, "dev.tfstate")
    site.feed["targets"] = ["dev"]
    site.receiver.reply(403, path="/feed", times=None)
    site.run()
    assert outcome(site) == "pager: feed takes only the targets dev"


def test_the_shared_page_counts_as_told(site):
    two_stale_records(site)
    site.settings |= {"sinks": [site.pager], "alerts": {"max_pages": 1}}
    site.run()
    assert [only_copy(site, f"aws_route53_record.{name}")["finding"]["told"] for name in ("www", "db")] == [
        ["pager"]
    ] * 2


def test_what_joins_a_silenced_incident_has_not_been_told(site):
    site.record(b.OLD)
    site.move(b.NEW)
    site.run()
    site("silence", "add", "--address", "aws_instance.web", "--reason", "known")
    site.record(b.OLD, dns=b.OLD)
    site.run()
    assert outcome(site).startswith("nobody: silence 1")
    assert only_copy(site, "output.ip")["finding"]["told"] == ["feed"]


def test_a_page_stays_told_when_a_later_message_is_dropped(site):
    site.move(b.NEW)
    site.run()
    site.receiver.reply(400, path="/pager/v2/change/enqueue", times=None)
    site.record(b.NEW, dns=b.OLD)
    site.run()
    assert outcome(site) == "feed, pager: None"


def test_a_finding_across_states_is_told_under_its_owner(site):
    put(site.folder, "app", b.instance("web", b.OLD), outputs={"ip": b.OLD})
    put(site.folder, "dns", copy_of("app", ip=b.OLD), b.record("www", b.OLD, depends=via("app")))
    site.settings["targets"] = [{"name": name, "state": f"{name}/terraform.tfstate"} for name in ("app", "dns")]
    site.move(b.NEW)
    site.run()
    assert outcome(site) == "feed, pager: None"


def test_a_module_and_what_holds_no_value(site):
    b.write(site.state, b.state(b.record("module.dns.www", "8.8.8.8"), outputs={"name": "shop"}))
    assert only_copy(site, "module.dns")["address"] == f"module.dns.{RECORD}"
    assert explain(site, "output.name")["facts"] == ["output.name holds no copy of an IP, AWS host name, id or ARN."]


@pytest.mark.parametrize(("subject", "said"), [("aws_instance.wbe", "did you mean"), ("9.9.9.9", "nothing in")])
def test_no_match_is_an_error(site, subject, said):
    result = site("explain", subject)
    assert (result.code, result.stdout) == (1, "")
    assert said in result.stderr


def test_a_copy_from_another_state_names_the_hand_off(tmp_path):
    put(tmp_path, "app", b.instance("web", b.NEW), outputs={"ip": b.NEW})
    put(tmp_path, "edge", copy_of("app", ip=b.OLD), b.record("www", b.OLD, depends=via("app")))
    text = across(tmp_path, RECORD).stdout
    assert "data.terraform_remote_state.app" in text
    assert f"output.ip of app has {b.NEW} now" in text


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize("subject", ["aws_ssm_parameter.key", "data.terraform_remote_state.app", "output.key", KEY])
def test_a_secret_is_not_quoted(tmp_path, subject, form):
    put(tmp_path, "app", outputs={"key": b.Sensitive(NEXT_KEY)})
    put(
        tmp_path, "edge", copy_of("app", key=KEY), b.resource("aws_ssm_parameter", "key", value=KEY, depends=via("app"))
    )
    result = across(tmp_path, subject, "--format", form)
    assert "(sensitive value)" in result.stdout
    assert "hunter" not in result.stdout + result.stderr


def test_nor_is_text_around_a_value_a_map_key_or_an_arn_of_nobody(site):
    held = b.resource("terraform_data", "app", input={"hunter4": f"pg://me:hunter5@{b.OLD}/db", "key": KEY})
    b.write(site.state, b.state(b.instance("web", b.OLD), held))
    assert {copy["value"] for copy in explain(site, "terraform_data.app")["copies"]} == {b.OLD, None}
    assert "hunter" not in site("explain", "terraform_data.app").stdout


def test_nor_is_an_id_of_nobody_unless_it_was_asked_about(site):
    password = "sg-0123456789abcdef0"
    b.write(site.state, b.state(b.resource("my-own_database", "main", password=password)))
    assert password not in site("explain", "my-own_database.main").stdout
    assert only_copy(site, password)["value"] == password


@pytest.mark.parametrize("case", cases.folders("incidents/*"), ids=lambda case: case.name)
def test_every_recorded_finding_is_explained(case, tmp_path, aws):
    folder = cases.stage(case, tmp_path / "case", aws)
    for finding in cli.check(cwd=folder).findings:
        targets = cli.run("explain", finding["address"], "--format", "json", cwd=folder).targets
        told = [f for t in targets for f in (*t["findings"], *(copy["finding"] for copy in t["copies"])) if f]
        assert (finding["id"], finding["severity"]) in {(each["id"], each["severity"]) for each in told}

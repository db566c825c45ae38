"""A message says once what changed, and then lists what is stale, the worst first."""

import pytest
import yaml

from reconciler.alerts.message import compose
from reconciler.alerts.progress import followed, started
from reconciler.model.findings import Summary
from reconciler.model.incidents import Notice
from reconciler.model.records import TargetRecord
from tests.alerts.samples import delivery, finding, incident
from tests.snapshots.test_commands import stage
from tests.support import builders as b
from tests.support.builders import NEW, OLD
from tests.support.cases import TESTS


def test_the_cause_comes_once_and_the_worst_dependent_first(site):
    site.move(NEW)
    site.run()
    assert site.receiver.bodies("/pager/v2/enqueue")[0]["payload"]["custom_details"]["what"] == [
        f"The instance's public IP changed from {OLD} to {NEW}, because it restarted. "
        "Anyone can be given the old address next.",
        f"- critical: aws_route53_record.www holds {OLD} (DNS name www.example.test).",
        f"- warning: output.ip holds {OLD}.",
        f"- warning: aws_instance.web records public_ip as {OLD}, but it is {NEW}.",
    ]


@pytest.mark.parametrize(
    ("case", "subject"),
    [
        ("cases/allow-list-attributes", "NAT gateway's IP"),
        ("cases/tainted-dependency", "load balancer's host name"),
        ("cases/ssm-private-ip", "instance's private IP"),
        ("cases/ssm-blue-green", 'host name in aws_ssm_parameter.export["api_lb"] of app/prod'),  # no balancer changed
        ("reported/advice-replaces", "instance's public IP"),
    ],
)
def test_it_says_what_changed_in_the_users_terms(site, case, subject):
    folder = stage(TESTS / case, site.folder, site.aws)
    site.config = folder / "reconciler.yaml"
    site.settings["targets"] = yaml.safe_load(site.config.read_text())["targets"]
    site.pager["min_severity"] = "warning"
    site.run()
    pages = [body["payload"] for body in site.receiver.bodies("/pager/v2/enqueue")]
    (page,) = (page for page in pages if page["summary"].endswith(f"; the {subject} changed"))
    explanation, *lines = page["custom_details"]["what"]
    assert explanation.startswith(f"The {subject} changed from ")
    assert not [line for line in lines if " changed" in line or "which was" in line]


def test_a_sensitive_value_is_explained_and_not_quoted(site):
    def state(host):
        database = b.resource("aws_db_instance", "main", address=host)
        database["instances"][0]["sensitive_attributes"] = [[{"type": "get_attr", "value": "address"}]]
        return b.state(database, outputs={"dsn": b.Sensitive(old)})

    old, new = (f"{name}.aaaaaaaaaa.us-east-1.rds.amazonaws.com" for name in ("hidden-1", "hidden-2"))
    b.write(site.state, state(new), state(old))
    site.run()
    (feed,) = site.receiver.bodies("/feed")
    assert feed["text"].startswith("The database's host name changed, because it was replaced.\n")
    assert "hidden" not in str(feed)
    assert b"hidden" not in b"".join(path.read_bytes() for path in site.folder.glob("reconciler.db*"))


def test_a_finding_from_an_earlier_release_keeps_its_whole_summary():
    found = finding(summary=Summary('a.b["x. Y"] holds 10.0.0.1, which was old. More.'))
    assert compose(Notice("opened", incident(findings=(found,)))).lines == (f"- warning: {found.summary}",)


@pytest.mark.parametrize("left", [{"kind": "stale_dependent"}, {"severity": "info"}])
def test_what_is_still_listed_is_not_called_mended(left):
    other, gone = finding("output.other"), finding("output.gone")
    before = started(incident(findings=(finding(), other, gone)))
    after = followed(before, incident(findings=(finding(**left), other)), {"prod": TargetRecord(name="prod")})
    assert after.mended_since(delivery()) == ["output.gone"]

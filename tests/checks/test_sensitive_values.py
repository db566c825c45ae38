"""A value from a sensitive output or attribute is quoted or stored only if its owner records it in clear."""

import pytest

from tests.support import builders as b
from tests.support import cli
from tests.support.linked_states import check, copy_of, put, via

ROLE = "arn:aws:iam::123456789012:role/ci"
ROTATIONS = [
    ("key-0123456789abcdef0", "key-0fedcba9876543210"),
    (f"{ROLE}:Passw0rd", f"{ROLE}:Hunter22"),
    ("192.0.2.201", "192.0.2.202"),
]


def rule(value, source="net"):
    return b.resource("aws_lb_listener_rule", "api", condition=[{"values": [value]}], depends=via(source))


def everything(site, *results):
    stored = b"".join(path.read_bytes() for path in site.folder.glob("reconciler.db*")).decode("latin-1")
    sent = [site.receiver.bodies(path) for path in ("/chat", "/feed", "/pager/v2/enqueue")]
    return stored + str(sent) + "".join(result.stdout + result.stderr for result in results)


@pytest.fixture
def estate(site):
    site.settings["targets"] = [{"name": "{dir}", "state": "*/terraform.tfstate"}]
    site.settings["sinks"].append(site.chat)
    return site


@pytest.mark.parametrize(("old", "new"), ROTATIONS)
def test_a_rotated_secret_pages_until_it_is_mended_and_is_in_no_channel(estate, old, new):
    role, results = b.resource("aws_iam_role", "ci", arn=ROLE), []
    steps = [
        (old, old, old, []),
        (new, old, old, ["trigger"]),
        (new, new, old, ["trigger"]),  # a refresh renews the copy alone
        (new, new, old, ["trigger"]),
        (new, new, new, ["trigger", "resolve"]),
    ]
    for serial, (published, copied, held, pages) in enumerate(steps, 2):
        put(estate.folder, "net", role, outputs={"key": b.Sensitive(published)}, serial=serial)
        put(estate.folder, "edge", copy_of("net", key=copied), rule(held), serial=serial)
        results += [estate.run(), estate("check", "-v"), estate("check", "--format", "markdown"), estate("history")]
        results += [estate("impact", address) for address in ("output.key", "data.terraform_remote_state.net")]
        assert estate.pages == pages
    seen = everything(estate, *results)
    assert "aws_lb_listener_rule.api in edge holds (sensitive value)" in results[7].stdout
    assert old not in seen
    assert new not in seen


def test_a_secret_stays_one_when_another_state_passes_it_on_unmarked(estate):
    old, new = ROTATIONS[0]
    put(estate.folder, "net", outputs={"key": b.Sensitive(new)})
    put(estate.folder, "app", copy_of("net", key=old), outputs={"key": old})
    put(estate.folder, "edge", copy_of("app", key=old), rule(old, "app"))
    result = estate.run()
    result.one("aws_lb_listener_rule.api", severity="critical", recorded=None, actual=None, apply_after=["app"])
    assert old not in everything(estate, result)


def test_shards_share_no_secret_and_take_none_for_a_change(estate):
    old, _ = ROTATIONS[0]
    put(estate.folder, "net", outputs={"key": b.Sensitive(old)})
    put(estate.folder, "edge", copy_of("net", key=old), rule(old))
    results = [estate("run", "--shard", f"{index}/5", "--format", "json") for index in [*range(5)] * 2]
    assert not [finding for result in results for finding in result.findings]
    assert old not in everything(estate, *results)


def test_an_ip_that_its_instance_records_in_clear_is_quoted(tmp_path):
    outputs = {"ip": b.Sensitive(b.NEW)}
    put(tmp_path, "net", b.instance("web", b.NEW), before=[b.instance("web", b.OLD)], outputs=outputs, serial=3)
    put(tmp_path, "edge", copy_of("net", ip=b.OLD), b.record("api", b.OLD, depends=via("net")))
    check(tmp_path, "--offline").one("aws_route53_record.api", recorded=b.OLD, actual=b.NEW)


def test_an_ip_that_its_owner_marks_is_not(site):
    marked = {"sensitive_attributes": [[{"type": "get_attr", "value": "public_ip"}]]}
    web = b.instance("web", b.OLD, public_dns="")
    web["instances"][0] |= marked
    b.write(site.state, b.state(web, b.record("www", b.OLD, depends=["aws_instance.web"])))
    site.move(b.NEW)
    result = site.run()
    result.one("aws_route53_record.www", severity="critical", recorded=None, actual=None)
    text = cli.run("check", site.state)
    seen = everything(site, result, text)
    assert "aws_route53_record.www holds (sensitive value)" in text.stdout
    assert not [ip for ip in (b.OLD, b.NEW, b.NEW.replace(".", "-")) if ip in seen]


def test_an_ip_that_a_name_spells_with_dashes_is_withheld_too(site):
    state = b.state(b.instance("web", b.OLD), outputs={"url": f"https://{b.OLD.replace('.', '-')}.nip.io"})
    state["outputs"]["url"]["sensitive"] = True
    marked = [[{"type": "get_attr", "value": name}] for name in ("public_ip", "public_dns")]
    state["resources"][0]["instances"][0]["sensitive_attributes"] = marked
    b.write(site.state, state)
    site.move(b.NEW)
    shown = [site("check", "--format", "json").stdout, site("explain", "output.url").stdout, site.run().stdout]
    assert all("output.url holds (sensitive value)" in text for text in shown)
    shown += [str(site.receiver.bodies()), (site.folder / "reconciler.db").read_text("latin-1")]
    assert not [ip for ip in (b.OLD, b.NEW) if ip.replace(".", "-") in "".join(shown)]

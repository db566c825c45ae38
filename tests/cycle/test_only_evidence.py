"""A finding ends only when it is seen mended, and a publisher's value counts only while it is current."""

import shutil

import pytest

from tests.checks.test_identifiers import HOST, alias, balancer
from tests.support import builders as b
from tests.support.linked_states import copy_of, put, via

THIRD, RECORD = "198.51.100.200", "aws_route53_record.api"
CODE = (
    'resource "aws_instance" "web" {}\nresource "aws_route53_record" "api" { records = [aws_instance.web.public_ip] }\n'
)


@pytest.fixture
def estate(site):
    site.settings["targets"] = [{"name": "{dir}", "state": "*/terraform.tfstate"}]
    net(site, b.OLD, 2)
    edge(site, b.OLD, 2)
    site.cycle()
    return site


def net(site, ip, serial):
    put(site.folder, "net", b.instance("web", ip), outputs={"ip": ip}, serial=serial)


def edge(site, ip, serial, copied=None):
    put(site.folder, "edge", copy_of("net", ip=copied or ip), b.record("api", ip, depends=via("net")), serial=serial)


def found(result):
    return [each for report in result.reports.values() for each in report.findings if each.address == RECORD]


def deleted(site):
    shutil.rmtree(site.folder / "net")


def new_lineage(site):
    site.aws.put(b.live_instance("next", THIRD))
    b.write(
        site.folder / "net/terraform.tfstate", b.state(b.instance("next", THIRD), outputs={"ip": THIRD}, lineage="new")
    )


@pytest.mark.parametrize("loss", [deleted, new_lineage])
def test_a_page_outlives_the_state_of_its_owner(estate, loss):
    estate.move(b.NEW)
    net(estate, b.NEW, 3)
    estate.cycle()
    loss(estate)
    for later in ({"minutes": 5}, {"days": 2}, {"minutes": 5}):
        (finding,) = found(estate.cycle(**later))
        assert (finding.severity, finding.source, finding.source_target) == ("critical", "aws_instance.web", "net")
    assert {body["dedup_key"] for body in estate.receiver.bodies("/pager/v2/enqueue")} == {
        estate.receiver.bodies("/feed")[0]["key"]
    }
    assert "resolve" not in estate.pages
    edge(estate, THIRD, 3)
    estate.cycle()
    assert estate.pages[-1] == "resolve"


@pytest.mark.parametrize(("loss", "days"), [(deleted, 0), (deleted, 2), (new_lineage, 0)])
def test_a_move_to_another_old_value_mends_nothing(estate, loss, days):
    last = "198.51.100.99"
    for serial, ip in enumerate((b.NEW, last), 3):
        estate.move(ip)
        net(estate, ip, serial)
        (first,) = found(estate.cycle())
    loss(estate)
    estate.cycle(days=days, minutes=5)
    edge(estate, b.NEW, 3)
    for _ in range(2):
        (finding,) = found(estate.cycle())
        assert (finding.id, finding.severity) == (first.id, "critical")
        assert finding.actual not in (b.OLD, b.NEW)
    assert "resolve" not in estate.pages
    edge(estate, last if loss is deleted else THIRD, 4)
    estate.cycle()
    assert estate.pages[-1] == "resolve"


def test_check_knows_the_other_old_value_too(estate):
    for ip in (b.NEW, THIRD):
        estate.move(ip)
        estate.cycle()
    deleted(estate)
    estate.cycle()
    edge(estate, b.NEW, 3)
    finding = estate("check", "--format", "json").one(RECORD, severity="critical")
    assert "an old value of aws_instance.web in net" in finding["summary"]


@pytest.mark.parametrize("damage", ["<<<<<<< HEAD\n" + CODE, None])
def test_a_page_outlives_the_code_that_it_rests_on(site, damage):
    code = site.folder / "code"
    code.mkdir()
    (code / "main.tf").write_text(CODE)
    site.settings["targets"][0]["code"] = "code"
    b.write(site.state, b.state(b.instance("web", b.OLD), b.record("api", THIRD, depends=["aws_instance.web"])))
    site.cycle()
    (code / "main.tf").write_text(damage) if damage else shutil.rmtree(code)
    (finding,) = found(site.cycle())
    assert (finding.severity, "its code cannot be read" in str(finding.summary)) == ("critical", True)
    assert (site.pages, site.events) == (["trigger"], ["opened"])
    b.write(
        site.state, b.state(b.instance("web", b.OLD), b.record("api", b.OLD, depends=["aws_instance.web"]), serial=3)
    )
    site.cycle()
    assert site.pages == ["trigger", "resolve"]


def rolled_back(site):
    net(site, b.OLD, 2)


def unreadable(site):
    (site.folder / "net/terraform.tfstate").write_text("{")


@pytest.mark.parametrize("trouble", [rolled_back, unreadable])
def test_a_record_that_is_ahead_of_what_we_know_is_not_paged(estate, trouble):
    estate.move(b.NEW)
    edge(estate, b.NEW, 3)
    trouble(estate)
    result = estate.cycle()
    assert (estate.pages, result.reports["edge"].findings) == ([], [])


def test_nor_is_one_whose_owner_was_rolled_back_past_a_replacement(site):
    site.settings["targets"] = [{"name": "{dir}", "state": "*/terraform.tfstate"}]
    second = HOST.replace("api-1", "api-2")
    for serial, number, host, held in (
        (2, 1, HOST, HOST),
        (3, 2, second, second),
        (2, 1, HOST, second),
        (2, 1, HOST, second),
    ):
        put(site.folder, "net", balancer(number), outputs={"lb": host}, serial=serial)
        put(site.folder, "edge", copy_of("net", lb=held), alias(held, depends=via("net")))
        assert not found(site.cycle())


def test_after_a_second_restart_the_owner_is_refreshed_first(estate):
    estate.move(b.NEW)
    net(estate, b.NEW, 3)
    assert found(estate.cycle())[0].apply_after == ()
    estate.move(THIRD)
    (finding,) = found(estate.cycle())
    assert (finding.actual, finding.apply_after) == (THIRD, ("net",))


def test_a_value_that_is_its_owners_again_ends_the_page(estate):
    estate.move(b.NEW)
    estate.cycle()
    estate.move(b.OLD)
    estate.cycle()
    assert estate.pages == ["trigger", "resolve"]

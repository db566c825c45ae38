"""A rule is one file."""

from pathlib import Path

import pytest

from reconciler.checks import judge
from reconciler.checks.rule import CopyRule, ReviewRule
from reconciler.checks.rules import old_value, rules
from reconciler.model.judgements import Judgement
from tests.support import builders as b
from tests.support import made_up

RECORD, SUMMARY = "aws_route53_record.old", "holds 172.31.99.7, which is in the retired network."


def test_it_works_through_check_explain_and_an_alert(site):
    b.write(site.state, b.state(b.instance("web", b.OLD), b.record("old", "172.31.99.7")))
    options = "--config", site.write(), "--format", "json"
    assert site("check").code == 0

    assert SUMMARY in made_up.run("check", *options).one(RECORD, rule="retired-network", severity="critical")["summary"]
    (copy,) = made_up.run("explain", RECORD, *options).target["copies"]
    assert (copy["rule"], copy["verdict"], copy["finding"]["severity"]) == ("retired-network", "stale", "critical")

    assert made_up.run("run", *options).code == 2
    assert SUMMARY in site.receiver.at("/feed")[0].body.decode()
    b.write(site.state, b.state(b.instance("web", b.OLD), b.record("old", b.OLD), serial=3))
    assert made_up.run("run", *options).code == 0
    assert site.pages == ["trigger", "resolve"]


@pytest.fixture
def add_rule(monkeypatch):
    """As if a file of the package had it."""

    def forget():
        for cached in (rules, judge._in_order, judge._of_copies):
            cached.cache_clear()

    def add(kind, judging, name="mine"):
        monkeypatch.setattr(old_value, "ADDED", kind(name, judging, lambda *_: "So says my rule."), raising=False)
        forget()

    yield add
    forget()


@pytest.mark.parametrize(("verdict", "pages"), [("unknown", ["trigger"]), ("right", ["trigger", "resolve"])])
def test_only_its_word_that_a_copy_is_right_ends_a_page(site, add_rule, verdict, pages):
    site.move(b.NEW)
    site.run()
    add_rule(CopyRule, lambda copy, _: Judgement(verdict) if copy.value == b.OLD else None)
    site.record(b.NEW, dns=b.OLD)
    site.run()
    assert site.pages == pages


def test_a_review_sees_every_copy_and_gets_no_advice_about_an_owner(site, add_rule):
    b.write(site.state, b.state(b.record("old", "172.31.99.7")))
    add_rule(ReviewRule, lambda *_: Judgement("stale"))
    assert "aws_eip" not in site("check", "--format", "json").one(RECORD, rule="mine")["advice"]


def test_it_cannot_take_the_name_of_another(site, add_rule):
    add_rule(CopyRule, lambda *_: None, "old-value")
    result = site("check")
    assert result.code == 1
    assert "two rules are named old-value" in result.stdout + result.stderr


def test_it_is_the_example_in_the_manual():
    source = Path(made_up.__file__).with_name("rules") / "retired_network.py"
    assert source.read_text() in (Path(__file__).parents[2] / "docs/contributing.md").read_text()

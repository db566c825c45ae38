"""The whole policy: which rules there are, and in what order they speak."""

from collections.abc import Iterator
from functools import cache

from reconciler.checks.rule import CopyRule, FindingRule, ReviewRule, Rule
from reconciler.checks.rules import rules
from reconciler.model.judgements import Judgement
from reconciler.model.values import guess
from reconciler.state.copies import Copy
from reconciler.values.facts import Facts

# A copy is stale if its value's owner has lost it. The first of these that fits says whose it was, and how surely.
EVIDENCE = (
    "old-value",  # stale: its owner in this state has lost it, and nothing here has it now
    "reassigned-value",  # stale: it was built from one owner, and the value has passed to another
    "old-value-in-other-state",  # stale: its owner in another state has lost it
    "outdated-copy",  # stale: the output that it was read from has another value now
    "owner-left-state",  # suspected: the owner has left this state, and lives on
    "data-source-changed",  # stale: the object that its data source found has changed or gone
    "ownerless-host-name",  # suspected: it is part of an EC2 host name that nothing owns
    "stray-record",  # suspected: a record that is built from an instance points somewhere else
    "blank-output",  # suspected: an output is blank, and an instance has gained an IP
)
# Then each of these may overrule it. Only a mirror overrules what is confirmed.
REVIEW = (
    "mirror",  # right: the attribute only reflects another resource
    "terraform-plan",  # stale or right: Terraform's own plan would change the suspected value, or keep it
    "code-reads-owner",  # stale or right: what the code reads there has another value, or this one
    "last-seen",  # unknown: it was stale, and nothing shows it right, so its finding stands
    "current-value",  # right, if nothing above spoke and an owner has the value; otherwise unknown
)
# These find what is no copy in the state.
OTHERS = (
    "list-incomplete",  # a list has gained a member, and what is built from it lacks that
    "nat-ip-not-allowed",  # an allow-list has a VPC's earlier NAT IPs typed in, and not the new one
    "output-behind",  # what another state publishes has changed since it was read, in something that is no value
    "corrected-record",  # Route 53 no longer serves what a stale record says
    "dangling-record",  # Route 53 serves a released IP that no state records
    "released-ip-allowed",  # a security group lets in a released IP, by a rule that no state holds
    "dead-target",  # a load balancer's target is an IP of its VPC that no interface has
    "ip-drift",  # EC2 shows another IP or host name than the state
    "power-state",  # an instance has stopped or started
    "setting-drift",  # a setting, an attachment or a tag differs, or did until a refresh recorded it
    "missing-resource",  # EC2 no longer has it
    "public-ip-flag",  # associate_public_ip_address reads otherwise, so the next apply may replace the instance
    "private-ip-order",  # an interface's set of IPs does not start with its primary one
    "managed-twice",  # two states manage one resource
    "version-behind",  # a dependent followed its owner's version, and is now behind it
    "child-lost",  # a parent was replaced under the same name, and AWS deleted its children
    "principal-replaced",  # a role or user was replaced under the same name, and a resource policy names it
    "eip-left-detached",  # an apply took an Elastic IP off its instance, and did not put it on the replacement
    "eip-taken",  # an Elastic IP was moved by hand to a host of another state
    "unfinished-apply",  # an owner has gone, and the code or a plan still wants it
    "stopped-then-destroyed",  # an instance that was stopped has gone
)


@cache
def _in_order() -> list[Rule]:
    """A rule that no table names comes first, as it knows something more particular."""
    names = (*EVIDENCE, *REVIEW, *OTHERS)
    return sorted(rules().values(), key=lambda rule: names.index(rule.name) if rule.name in names else -1)


@cache
def _of_copies() -> tuple[list[CopyRule], list[ReviewRule]]:
    every = _in_order()
    return [r for r in every if isinstance(r, CopyRule)], [r for r in every if isinstance(r, ReviewRule)]


def finding_rules() -> list[FindingRule]:
    return [rule for rule in _in_order() if isinstance(rule, FindingRule)]


def judge(copy: Copy, facts: Facts) -> tuple[int, Judgement]:
    """With the position of the first rule that fitted."""
    evidence, reviews = _of_copies()
    fitting = ((at, rule, found) for at, rule in enumerate(evidence) if (found := rule.judge(copy, facts)))
    position, judgement = next(((at, _signed(found, rule, copy)) for at, rule, found in fitting), (len(evidence), None))
    for rule in reviews:
        if found := rule.review(copy, judgement, facts):
            judgement = _signed(found, rule, copy)
    assert judgement
    return position, judgement


def judge_all(facts: Facts) -> Iterator[tuple[Copy, Judgement]]:
    """The copies that have a finding. Where a dependent holds a value twice, the earliest rule speaks for both."""
    rules = (rule for table in _of_copies() for rule in table)
    judged = {copy: judge(copy, facts.in_time()) for rule in rules for copy in rule.copies(facts)}
    first: dict[object, int] = {}
    for copy, (position, judgement) in judged.items():
        if judgement.rule != "mirror":
            first[copy.dependent, copy.value] = min(position, first.get((copy.dependent, copy.value), position))
    for copy, (position, judgement) in judged.items():
        if (judgement.verdict == "stale" or judgement.last_seen) and position == first[copy.dependent, copy.value]:
            yield copy, judgement


def _signed(judgement: Judgement, rule: Rule, copy: Copy) -> Judgement:
    ownerless = guess(copy.value)._replace(seen_by="rule") if judgement.verdict == "stale" else None
    return judgement._replace(rule=judgement.rule or rule.name, ownership=judgement.ownership or ownerless)

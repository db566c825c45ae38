"""An ingress rule in EC2 that no state holds, and that lets in a public IP which we have released."""

import json
from collections.abc import Iterator, Sequence

from reconciler.advice import actions
from reconciler.advice.changes import with_change
from reconciler.advice.wording import happened
from reconciler.checks.findings import of_old_value
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import LIVE_RULE, Finding, Summary
from reconciler.model.ingress import IngressRule
from reconciler.model.live import AccountRegion
from reconciler.model.values import Ownership, Token
from reconciler.resources.mirrors import mirror_fact
from reconciler.values.facts import Facts
from reconciler.values.ingress import INLINE, released_ips, rule_search
from reconciler.values.released import forgotten, is_given_up

_UNHELD = "No watched state holds the rule."
_PREVENTION = (
    "To end it, manage the rule in an aws_vpc_security_group_ingress_rule that reads the address from its owner, "
    "or that names the owner's security group."
)


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    yield from (each for each in facts.earlier if each.is_live_rule and _stands(each, facts))
    for region, rules in facts.ingress.items():
        for old in released_ips(facts.summary, facts.comparison):
            allowing = rules.get(old.value)
            if allowing and not facts.new_owners(old) and _is_ours_to_report(old, region, facts):
                unheld = (item for item in allowing.items() if not _is_held(item[1], old, facts))
                yield from (_allowed(id_, rule, region, old._replace(target=""), facts) for id_, rule in unheld)


def _stands(seen: Finding, facts: Facts) -> bool:
    """While the rules cannot be read, or this one is still there and the past that showed its IP released is lost."""
    there = (
        item for ip in forgotten(seen, facts) for rules in facts.ingress.values() for item in rules.get(ip, {}).items()
    )
    return facts.ingress_failed or any(seen.address == f"{LIVE_RULE}{rule.group}/{id_}" for id_, rule in there)


def _is_held(rule: IngressRule, old: Ownership, facts: Facts) -> bool:
    """Whether a state's own finding says it all. An `ingress` that is taken for a mirror of rule resources has none."""
    ips = filter(None, (rule.ip, old.successor))
    mirror = any(mirror_fact(rule.group, "ingress", ip) in facts.index.links.facts for ip in ips)
    spellings = {str(rule)} if mirror else {str(rule), f"{INLINE}{rule}"}
    return any(not spellings.isdisjoint(summary.rules) for summary in facts.index.summaries.values())


def _is_ours_to_report(old: Ownership, region: AccountRegion, facts: Facts) -> bool:
    """Several states can have lost one IP. The Elastic IP's reports the rule, or else the first by name."""
    others = (each for each in facts.index.old_values[old.value] if each.target != facts.target and each.certain)
    looking = (each for each in others if rule_search(region, old) in facts.index.summaries[each.target].rule_searches)
    return min([old, *looking], key=lambda each: (each.owned.type != "aws_eip", each.target)) is old


def _allowed(id_: str, rule: IngressRule, region: AccountRegion, old: Ownership, facts: Facts) -> Finding:
    ports = "-".join(dict.fromkeys(port for port in rule.ports if port != "-1"))
    traffic = "all traffic" if rule.protocol == "-1" else f"protocol {rule.protocol} {ports}".strip()
    step = f"Revoke {id_} in account {rule.account or region.account}"
    if old.successor:
        step += f" (if {old.owner} still needs the access, allow {old.successor} in its place)"
    advice = actions.run(step, *_revoke_command(rule, region.region), prevention=_PREVENTION)
    reason = f", which was {old.owner}'s until {happened(old)}; whoever gets that address next is let in."
    summary = Summary(f"In EC2, rule {id_} of {rule.group} allows {traffic} from ", rule.cidr, reason, (_UNHELD,))
    fields = of_old_value(Token(rule.ip, rule.ip), old, facts) | {"released": is_given_up(old.value, facts)}
    found = RULE.finding(
        f"{LIVE_RULE}{rule.group}/{id_}", None, summary, advice, facts.options, harm="exposed", **fields
    )
    return with_change(found, old.owner, facts)


def _revoke_command(rule: IngressRule, region: str) -> list[str]:
    """By its contents: a rule keeps its id when someone mends it, and must not be revoked then."""
    ranges, key = ("Ipv6Ranges", "CidrIpv6") if ":" in rule.ip else ("IpRanges", "CidrIp")
    ports = dict(zip(("FromPort", "ToPort"), map(int, rule.ports), strict=False))
    permission = {"IpProtocol": rule.protocol, **ports, ranges: [{key: rule.cidr}]}
    where = ["--region", region, "--group-id", rule.group, "--ip-permissions"]
    return ["aws", "ec2", "revoke-security-group-ingress", *where, json.dumps([permission], separators=(",", ":"))]


RULE = FindingRule("released-ip-allowed", _find)

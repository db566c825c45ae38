"""The ingress rules that a state holds, and where its target looks for those that let in a released IP."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from reconciler.model.ingress import IngressRule, ingress_rule
from reconciler.model.live import AccountRegion
from reconciler.model.summaries import StateSummary
from reconciler.model.values import Ownership, is_ip
from reconciler.state.model import Resource
from reconciler.state.values import members
from reconciler.util.multimap import frozen
from reconciler.values.comparison import Comparison
from reconciler.values.released import is_released

INLINE = "inline "
_CIDRS = ("cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6")


def with_rules(summary: StateSummary, comparison: Comparison, regions: Collection[AccountRegion]) -> StateSummary:
    """Adds the rules that the state holds, and the IPs that its target looks for in the rules of `regions`."""
    rule_searches = (rule_search(region, old) for region in regions for old in released_ips(summary, comparison))
    rules = frozen(_rules_in(comparison.indexed.state.resources))
    return replace(summary, rules=rules, rule_searches=frozen(rule_searches))


def _rules_in(resources: Iterable[Resource]) -> Iterator[str]:
    for resource in (r for r in resources if "security_group" in r.type and r.managed and not r.deposed):
        if resource.type in ("aws_security_group", "aws_default_security_group"):
            yield from (f"{INLINE}{r}" for block in resource.blocks("ingress") for r in _rules(resource.id, block))
        elif resource.type == "aws_vpc_security_group_ingress_rule" or resource.text("type") == "ingress":
            yield from map(str, _rules(resource.text("security_group_id"), resource.attributes))


def _rules(group: str, block: Mapping[str, Any]) -> Iterator[IngressRule]:
    traffic = block.get("ip_protocol", block.get("protocol")), block.get("from_port"), block.get("to_port")
    return filter(None, (ingress_rule(group, *traffic, cidr) for name in _CIDRS for cidr in members(block.get(name))))


def released_ips(summary: StateSummary, comparison: Comparison) -> Iterator[Ownership]:
    public = (old for old in summary.old_values if old.network is None and is_ip(old.owned.value))
    return (old for old in public if is_released(old, comparison))


def rule_search(region: AccountRegion, old: Ownership) -> str:
    return f"{region.account} {region.region} {old.owned.value}"

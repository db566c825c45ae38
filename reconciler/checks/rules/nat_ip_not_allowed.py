"""An allow-list has all of a VPC's earlier NAT IPs typed in, and not the new one."""

from collections.abc import Collection, Iterator, Sequence

from reconciler.advice import actions
from reconciler.advice.locations import Query, locate
from reconciler.checks.rule import FindingRule
from reconciler.checks.traffic import holders_in_traffic
from reconciler.model.findings import NAT_IP_NOT_ALLOWED, Finding, Summary
from reconciler.resources.traffic import DNS_TYPES
from reconciler.state.copies import values_held
from reconciler.state.model import Resource, may_read
from reconciler.util.globs import matches_any
from reconciler.util.units import some
from reconciler.values.facts import Facts
from reconciler.values.nat_ips import is_nat_ip, nat_ips_beside


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    reported = {each.address for each in found if each.is_dependent and each.severity != "info"}
    new = {each.id: each for target, ips in _vpcs(facts) for each in _of_vpc(target, ips, facts)}
    standing = {each.id: each for each in facts.earlier if each.rule == RULE.name and _still_lacks(each, facts)}
    return (each for each in (standing | new).values() if each.address not in reported)


def _vpcs(facts: Facts) -> Iterator[tuple[str, dict[str, str]]]:
    """Those of which this state holds a NAT IP, in the states that have gained one."""
    index, seen = facts.index, set[str]()
    for owner in (owner for ip in index.ip_owners.among(facts.indexed.copies) for owner in index.ip_owners[ip]):
        if index.summaries[owner.target].new_nat_ips and is_nat_ip(owner.owned) and owner.value not in seen:
            seen.update(ips := nat_ips_beside(owner.value, index.summaries[owner.target]))
            yield owner.target, ips


def _of_vpc(target: str, gateways: dict[str, str], facts: Facts) -> Iterator[Finding]:
    summary = facts.index.summaries[target]
    if any(is_nat_ip(old.owned) and not facts.copies(old.value) for old in summary.old_values):
        return  # the new IP may stand for one that was never allowed here
    earlier = gateways.keys() - summary.new_nat_ips
    lists: dict[str, dict[tuple[Resource, str], set[str]]] = {}
    for (resource, attribute), held in holders_in_traffic(gateways, facts.indexed, facts.options).items():
        if not matches_any(resource.type, DNS_TYPES):
            lists.setdefault(_list_of(resource), {})[resource, attribute] = held
    for parts in lists.values():
        ((resource, attribute), own), held = next(iter(parts.items())), set().union(*parts.values())
        missing = sorted(gateways.keys() - held)
        if earlier and missing and earlier <= held and _is_typed(resource, attribute, own, facts):
            yield _finding(resource, attribute, missing, gateways[missing[0]], target, facts)


def _list_of(resource: Resource) -> str:
    """The rules of one security group are one list, and so are the instances of a block."""
    return resource.text("security_group_id") or resource.block


def _is_typed(resource: Resource, attribute: str, ips: Collection[str], facts: Facts) -> bool:
    """The code shows it, or the resource depends on nothing that has the IPs."""
    if locate(Query(resource.address, attribute, old_values=ips), facts.graph, resource).literals:
        return True
    owners = (owner for ip in ips for owner in facts.indexed.recorded_owners.get(ip, ()))
    is_read = any(any(facts.data_behind(resource, ip)) for ip in ips)
    return not (is_read or any(may_read(resource, owner.address) for owner in owners))


def _finding(resource: Resource, attribute: str, missing: list[str], owner: str, target: str, facts: Facts) -> Finding:
    here, there = ("", "") if target == facts.target else (f" in {facts.target}", f" in {target}")
    text = f"{resource.address}{here} allows all the earlier NAT IPs of a VPC, and not {some(missing)}"
    summary = Summary(text, reason=f", which {owner}{there} has added.")
    step = f"If all of that VPC should get through, add {some(missing)} to the list{actions.where(facts)}, then plan"
    prevention = f"To end it, build the list from the NAT gateways{there}, and do not type their IPs in."
    advice = actions.review(facts.options.workdir, step, prevention)
    fields = facts.source(owner, facts.if_other(target))
    fields |= {"actual": ", ".join(missing)}
    return RULE.finding(resource.address, attribute, summary, advice, facts.options, sure=False, **fields)


def _still_lacks(seen: Finding, facts: Facts) -> bool:
    """Until the list has the IP, no longer has any of that VPC, or the gateway is seen without it."""
    if not (resource := facts.resources.get(seen.address)):
        return False
    summary, missing = facts.index.summaries.get(seen.source_target or facts.target), set(values_held(seen.actual))
    if summary:
        missing &= {each.value for each in summary.owners if is_nat_ip(each.owned)}
    ips = nat_ips_beside(min(missing), summary) if summary and missing else missing
    holders = holders_in_traffic(ips, facts.indexed, facts.options)
    held = {ip for (each, _), its in holders.items() if _list_of(each) == _list_of(resource) for ip in its}
    return bool(missing - held) and bool(held or not summary)


RULE = FindingRule(NAT_IP_NOT_ALLOWED, _find)

"""An Elastic IP that an apply took off an instance, and did not put on its replacement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reconciler.advice import actions
from reconciler.checks.drift import differs, drift
from reconciler.checks.rule import FindingRule
from reconciler.checks.rules.unfinished_apply import unfinished, wanted
from reconciler.checks.traffic import is_in_traffic
from reconciler.model.addresses import Address, block_of
from reconciler.model.findings import Finding, Harm, Summary
from reconciler.resources import HOSTS
from reconciler.resources.eip import EIP, ip_of
from reconciler.state.model import Resource
from reconciler.values.comparison import ResourceComparison
from reconciler.values.facts import Facts
from reconciler.values.unfinished import departed, is_declared

_ASSOCIATION = "aws_eip_association"


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    for eip, compared in facts.comparison.resources.items():
        if eip.type == EIP.name and compared.seen is not None and not eip.deposed and _is_detached(compared, facts):
            yield from _findings(compared, facts)


def _is_detached(compared: ResourceComparison, facts: Facts) -> bool:
    """And not from a host that is still there, which would be somebody's doing."""
    eip, links = compared.resource, facts.index.links
    if any(link.type != EIP.name for link in links.of_eip(eip.id, ip_of(eip))) or eip.text("instance") in links.managed:
        return False
    if compared.eips.view:
        return not (compared.now("instance") or compared.now("network_interface"))
    return eip.text("instance") in facts.comparison.dropped or not eip.text("network_interface")


def _findings(compared: ResourceComparison, facts: Facts) -> Iterator[Finding]:
    eip, ip = compared.resource, ip_of(compared.resource)
    host, association = _lost_host(compared, facts), _lost_association(eip, facts)
    if not (association or (host and _attaches_itself(eip, host, facts))):
        return
    summaries = facts.index.summaries.values()
    exposed = is_in_traffic(ip, facts.indexed, facts.options) or any(ip in each.in_traffic for each in summaries)
    if association and not is_declared(facts.graph, association):
        # Without the code, an association may have been removed on purpose.
        recorded = host and eip.text("instance")
        if not (recorded or (exposed and compared.eips.view and facts.once(_replaced_hosts))):
            return
    step = "Perhaps an apply did not finish: apply to attach the Elastic IP"
    advice = actions.apply(facts.options.workdir, step, address=association)
    why = f"{host} was replaced" if host in facts.resources else f"{host or association} was destroyed"
    summary = f"{eip.address} ({ip}) is attached to nothing: {why}, and the Elastic IP was not attached again."
    harm: Harm = "exposed" if exposed else "full"
    for attribute in [name for name in EIP.attachment if differs(compared, name)] or ["instance"]:
        found = drift(RULE, compared, attribute, "eip_detached", advice, facts, harm=harm)
        found = replace(
            found, summary=Summary(summary), actual=None, refresh_blocker=f"{eip.address} was left detached"
        )
        harm = "none"  # the other attributes only say the same again
        waits_for = host if host in facts.once(wanted) else None
        yield replace(unfinished(found, None, waits_for, facts), source=waits_for) if waits_for else found


def _replaced_hosts(facts: Facts) -> dict[str, str]:
    """By the id and by each IP of a host that has gone: the address at which there is, or should be, another."""
    gone, standing = facts.comparison.dropped, {*facts.resources, *facts.once(wanted)}
    past = (owned for owned in facts.comparison.past if owned.type in HOSTS and owned.resource_id in gone)
    return {owned.value: owned.resource for owned in past if owned.resource in standing}


def _lost_host(compared: ResourceComparison, facts: Facts) -> str | None:
    eip, replaced = compared.resource, facts.once(_replaced_hosts)
    if host := replaced.get(eip.text("instance")):
        return host
    if not compared.eips.view:
        return None
    if not eip.text("instance"):  # a refresh has recorded that it is detached
        return replaced.get(ip_of(eip))
    # With no past, it records an instance that no state has, and is built from one that this state has.
    hosts = [r for r in facts.comparison.resources if r.type in HOSTS and r.block in eip.dependencies]
    return hosts[0].address if len(hosts) == 1 else None


def _attaches_itself(eip: Resource, host: str, facts: Facts) -> bool:
    if facts.graph and (block := facts.graph.block(eip.addr)):
        return not block.ignores("instance") and not {"instance", "network_interface"}.isdisjoint(block.arguments)
    return block_of(host) in eip.dependencies


def _lost_association(eip: Resource, facts: Facts) -> str | None:
    """One that has left the state and, as far as the code tells, should attach this Elastic IP."""
    for address in facts.once(_departed_associations):
        if (declared := is_declared(facts.graph, address)) is False:
            continue
        if not (declared and facts.graph):
            return address
        sources = facts.graph.sources(Address.parse(address), "allocation_id")
        sources = sources or facts.graph.sources(Address.parse(address), "public_ip")
        if any(each.kind == "resource" and each.address.contains(eip.addr) for each in sources):
            return address
    return None


def _departed_associations(facts: Facts) -> list[str]:
    return [address for address in departed(facts.comparison) if Address.parse(address).type == _ASSOCIATION]


RULE = FindingRule("eip-left-detached", _find, kind="attribute_drift")

"""An output that was built before an instance had a public or IPv6 address, and so holds nothing to match."""

from reconciler.checks.rule import CopyRule
from reconciler.model.findings import OwnedValue
from reconciler.model.judgements import Judgement, stale
from reconciler.model.values import Ownership, Token
from reconciler.state.copies import Copy
from reconciler.state.values import members
from reconciler.values.comparison import ResourceComparison
from reconciler.values.facts import Facts


def _suspects(facts: Facts) -> dict[Copy, Judgement]:
    hosts = [host for block in facts.host_records.hosts.values() for host in block]
    public = next((host for host in hosts if host.now("public_ip") and not host.resource.text("public_ip")), None)
    ipv6 = next((host for host in hosts if _gained_ipv6(host, facts)), None)
    found = {}
    for output in facts.indexed.state.outputs if public or ipv6 else ():
        parts = [output.value, *output.value] if isinstance(output.value, list) else [output.value]
        if public and "" in parts:
            found[Copy(output, None, Token("", ""))] = _blank(public, "public_ip", facts)
        elif ipv6 and ("" in parts or [] in parts):
            found[Copy(output, None, Token("", ""))] = _blank(ipv6, "ipv6_addresses", facts)
    return found


def _gained_ipv6(host: ResourceComparison, facts: Facts) -> bool:
    """The apply that adds one records it on the instance, yet keeps the output that it planned."""
    versions = host.resource.attributes, (facts.previous or {}).get(host.resource.id, {})
    had_none = any("ipv6_addresses" in version and not version["ipv6_addresses"] for version in versions)
    return had_none and bool(members(host.now("ipv6_addresses")))


def _blank(host: ResourceComparison, attribute: str, facts: Facts) -> Judgement:
    ip = str(host.now("public_ip")) if attribute == "public_ip" else ""
    cause = facts.comparison.cause(host, attribute, "", ip) if ip else "unknown"
    owned = OwnedValue("", attribute, host.resource.address, host.resource.id, host.resource.type)
    old = Ownership(owned, None, cause, "past", facts.comparison.refresh_blocker(host, "", ip), seen_by="guess")
    return stale(old, certain=False, harm="none")


def _summary(copy: Copy, judgement: Judgement, _: Facts) -> str:
    owner, kind = judgement.old.owner, "public" if judgement.old.owned.attribute == "public_ip" else "IPv6"
    return f"{copy.dependent.address} is blank, perhaps because {owner} had no {kind} address yet."


RULE = CopyRule.of_all("blank-output", _suspects, _summary)

"""What the rules share that compare a resource's recorded attributes with what the provider would store now."""

from collections.abc import Iterator
from typing import Any

from reconciler.advice import actions
from reconciler.advice.actions import Advice
from reconciler.advice.changes import with_change
from reconciler.advice.prevention import ignore_changes
from reconciler.advice.wording import cause_of
from reconciler.checks.rule import Rule
from reconciler.model.findings import Cause, Finding, Summary
from reconciler.model.values import canonical
from reconciler.resources import WATCHED
from reconciler.resources.base import without_blocks
from reconciler.state.model import Resource
from reconciler.state.values import members
from reconciler.values.comparison import ResourceComparison
from reconciler.values.facts import Facts


def normal(value: Any) -> frozenset[str]:
    """Null, "", [] and absent are equal; order and IPv6 spelling do not count; nor does "true" against true."""
    if isinstance(value, bool):
        return frozenset([str(value).lower()])
    return frozenset(map(canonical, members(without_blocks(value))))


def as_text(value: Any) -> str | None:
    return ", ".join(sorted(normal(value))) or None


def differs(compared: ResourceComparison, attribute: str) -> bool:
    recorded, seen = compared.resource.attributes, compared.seen or {}
    if attribute not in seen or recorded.get(attribute) == seen[attribute]:
        return False
    # An older provider has no such attribute to store, and null is no answer for a flag or a type.
    unknown = attribute not in recorded and attribute not in ("public_ip", *WATCHED["aws_eip"].attachment)
    if unknown or (attribute in ("source_dest_check", "instance_type", "instance_state") and not recorded[attribute]):
        return recorded.get(attribute) is False
    return normal(recorded.get(attribute)) != normal(seen[attribute])


def present(facts: Facts) -> Iterator[ResourceComparison]:
    return (each for each in facts.comparison.resources.values() if each.seen and not each.resource.deposed)


def drift(
    rule: Rule, compared: ResourceComparison, attribute: str, cause: Cause, advice: Advice, facts: Facts, **more: Any
) -> Finding:
    address, resource = compared.resource.address, compared.resource
    recorded, actual = as_text(resource.attributes.get(attribute)), as_text(compared.now(attribute))
    now = actual or ("empty" if compared.eips.view else "something else")
    reason = "." if attribute == "instance_state" else f": {cause_of(cause)}."
    summary = Summary(f"{address} records {attribute} as {recorded or 'empty'}, but it is {now}", reason=reason)
    more |= {"recorded": recorded, "actual": actual, "source": more.get("source") or address, "cause": cause}
    more |= {"unsettled": compared.unsettled, "resource_id": resource.id}
    return with_change(rule.finding(address, attribute, summary, advice, facts.options, **more), address, facts)


def start(compared: ResourceComparison) -> Advice:
    lost = differs(compared, "public_ip")
    return actions.start_instance(compared.instance_id, compared.account_region.region, lost_address=lost)


def if_gone(partner: Resource | None, facts: Facts) -> str | None:
    """When an EIP or its host is gone, that is the incident, and the other's change is part of it."""
    return partner.address if partner and facts.comparison.resources[partner].seen is None else None


def unexplained_eip(facts: Facts, gone: str | None = None) -> Advice:
    if gone:
        return actions.missing(facts.options.workdir)
    return actions.review(
        facts.options.workdir,
        "Find out who changed the Elastic IP, then see whether the next apply would undo it",
        "If the change is wanted, declare it in an aws_eip_association; if a failover script owns it, add "
        f"{ignore_changes('instance, network_interface')} to the aws_eip.",
    )

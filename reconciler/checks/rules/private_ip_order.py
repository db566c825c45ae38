"""An interface whose `private_ips` set does not start with its primary IP, which is often taken for granted."""

from collections.abc import Iterator, Sequence
from typing import Any

from reconciler.advice.actions import Advice
from reconciler.advice.prevention import lead
from reconciler.checks.rule import FindingRule
from reconciler.model.actions import Action
from reconciler.model.findings import Finding
from reconciler.model.values import find_ips
from reconciler.state.model import Output, Resource
from reconciler.state.values import members
from reconciler.util.units import natural
from reconciler.values.facts import Facts
from reconciler.values.options import CheckOptions

SET = "private_ips"


def out_of_order(
    address: str, summary: str, action: Action, options: CheckOptions, *, future: bool = False, **fields: Any
) -> Finding:
    """For every command."""
    prevention = (
        f"{lead(future=future)}, read private_ip for the primary address; where order matters, "
        "set `private_ip_list_enabled = true` and use private_ip_list."
    )
    advice = Advice("review", action, "Check what takes the first address for the primary", prevention)
    return RULE.finding(address, SET, summary, advice, options, source=address, **fields)


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    for resource in facts.comparison.resources:
        if resource.type != "aws_network_interface" or resource.deposed or resource.flag("private_ip_list_enabled"):
            continue
        ips, primary = members(resource.attributes.get(SET)), resource.text("private_ip")
        if primary not in ips[1:]:
            continue
        dependents = sorted(_dependents_on_order(resource, ips, facts), key=natural)
        users = ", ".join(dependents[:3])
        effect = f"and {users} uses that order" if dependents else "though nothing seems to rely on it"
        summary = f"The {SET} set of {resource.address} starts with {ips[0]}, "
        summary += f"not with its primary address {primary}, {effect}."
        fields: dict[str, Any] = {"recorded": ips[0], "actual": primary, "resource_id": resource.id}
        action, harm = Action("plan", facts.options.workdir), "full" if dependents else "none"
        yield out_of_order(resource.address, summary, action, facts.options, harm=harm, **fields)


def _dependents_on_order(interface: Resource, ips: list[str], facts: Facts) -> set[str]:
    holders = {copy.dependent for copy in facts.copies(ips[0])}
    outputs = {h.address for h in holders if isinstance(h, Output) and _uses_order(h.value, h.type, ips, top=True)}
    links = facts.index.links.attached_to(interface.id)
    return outputs | {link.resource for link in links if link.private_ip == ips[0]}


def _uses_order(value: Any, type_: Any, ips: list[str], *, top: bool = False) -> bool:
    """The value is the set's first member, or lists the set in its order without being a set itself."""
    kind, inner = type_[:2] if isinstance(type_, list) and len(type_) > 1 else (type_, None)
    if isinstance(value, str):
        mentioned = [token.value for token in find_ips(value) if token.value in ips]
        return mentioned == ips or (top and mentioned == ips[:1])
    if isinstance(value, dict):
        if value.get("private_ips") == ips and "private_ip" in value:  # the whole interface, as an output
            return False
        types = inner if kind == "object" and isinstance(inner, dict) else dict.fromkeys(value, inner)
        return any(_uses_order(item, types.get(key), ips) for key, item in value.items())
    if isinstance(value, list):
        if kind != "set" and [item for item in value if item in ips] == ips:
            return True
        types = dict(enumerate(inner)) if kind == "tuple" and inner else dict.fromkeys(range(len(value)), inner)
        return any(_uses_order(item, types.get(position), ips) for position, item in enumerate(value))
    return False


RULE = FindingRule("private-ip-order", _find, kind="address_order")

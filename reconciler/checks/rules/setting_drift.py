"""A setting, an attachment or a tag that differs from EC2's, or did until a refresh recorded the edit."""

from collections.abc import Iterator, Sequence
from typing import Any

from reconciler.advice import actions
from reconciler.advice.actions import Advice
from reconciler.advice.prevention import ignore_changes
from reconciler.checks.absorbed import with_absorbed_edits
from reconciler.checks.drift import differs, drift, if_gone, normal, present, unexplained_eip
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import Cause, Finding
from reconciler.resources import WATCHED
from reconciler.resources.eip import ip_of
from reconciler.state.model import Resource
from reconciler.state.values import members
from reconciler.util.globs import matches_any
from reconciler.values.comparison import ResourceComparison
from reconciler.values.eips import is_autoscaled, primary_interface
from reconciler.values.facts import Facts

# An instance's attribute, and the name that its primary interface has for the same thing.
_SHARED_WITH_INTERFACE = {"vpc_security_group_ids": "security_groups", "source_dest_check": "source_dest_check"}


def _find(facts: Facts, _: Sequence[Finding]) -> Iterator[Finding]:
    return with_absorbed_edits((each for compared in present(facts) for each in _differences(compared, facts)), facts)


def _differences(compared: ResourceComparison, facts: Facts) -> Iterator[Finding]:
    watched = WATCHED[compared.resource.type]
    for attribute in (name for name in watched.settings if differs(compared, name)):
        yield _changed(compared, attribute, facts, explained=_is_set_elsewhere(compared, attribute, facts))
    changed = [name for name in watched.attachment if differs(compared, name)]
    if watched.name == "aws_eip":
        yield from _eip(compared, changed, facts)
    elif watched.name == "aws_network_interface":
        for name in changed[:1]:
            yield _changed(compared, name, facts, explained=_is_attached_elsewhere(compared, facts))
        yield from _stray_eips(compared, facts)
    else:
        yield from (_changed(compared, attribute, facts, explained=True) for attribute in changed)
    if facts.options.compare_tags:
        yield from _tags(compared, facts)


def _changed(
    compared: ResourceComparison, attribute: str, facts: Facts, *, explained: bool, cause: Cause = "edited"
) -> Finding:
    if not explained:
        return drift(RULE, compared, attribute, cause, _edit_advice(attribute, facts), facts)
    prevention = "Another resource sets this, so the lag is harmless and any apply records it."
    advice = actions.refresh(facts.options.workdir, prevention)
    return drift(RULE, compared, attribute, cause, advice, facts, harm="none")


def _edit_advice(attribute: str, facts: Facts) -> Advice:
    prevention = f"To keep it, put the new {attribute} in the configuration, or add {ignore_changes(attribute)}."
    return actions.review(facts.options.workdir, "See whether the next apply would undo the edit", prevention)


def _is_set_elsewhere(compared: ResourceComparison, attribute: str, facts: Facts) -> bool:
    resource = compared.resource
    before, after = normal(resource.attributes.get(attribute)), normal(compared.now(attribute))
    if resource.type == "aws_instance":
        interface = primary_interface(resource)
        twin, twin_attribute = facts.indexed.by_id.get(interface), _SHARED_WITH_INTERFACE.get(attribute)
    else:
        interface = resource.id
        twin = facts.once(_hosts_by_interface).get(interface)
        twin_attribute = next((own for own, its in _SHARED_WITH_INTERFACE.items() if its == attribute), None)
    if twin and twin_attribute and normal(twin.attributes.get(twin_attribute)) == after:
        return True
    return before < after and all((interface, group) in facts.index.links.facts for group in after - before)


def _hosts_by_interface(facts: Facts) -> dict[str, Resource]:
    return {primary_interface(each): each for each in facts.comparison.resources if each.type == "aws_instance"}


def _eip(compared: ResourceComparison, changed: list[str], facts: Facts) -> Iterator[Finding]:
    was = compared.resource.text("instance") or compared.resource.text("network_interface")
    now = compared.now("instance") or compared.now("network_interface")
    cause: Cause = "eip_detached" if not now else "eip_moved" if was else "eip_attached"
    gone = if_gone(facts.indexed.by_id.get(was), facts)
    for attribute in changed:
        if compared.eips.is_unexplained(ip_of(compared.resource)):
            yield drift(RULE, compared, attribute, cause, unexplained_eip(facts, gone), facts, source=gone)
        else:
            yield _changed(compared, attribute, facts, explained=True, cause=cause)


def _is_attached_elsewhere(compared: ResourceComparison, facts: Facts) -> bool:
    """By another resource, or by a group's instances, each of which attaches the interface as it boots."""
    resource, view, links = compared.resource, compared.eips.view, facts.index.links
    hosts = normal(compared.now("attachment"))
    made_by = [block.get(key) for block in resource.blocks("attachment") for key in ("attachment_id", "instance")]
    destroyed = not hosts and not facts.comparison.dropped.isdisjoint(members(made_by))
    if destroyed or any((resource.id, host) in links.facts for host in hosts):
        return True
    if any(host in links.managed for host in hosts | normal(resource.attributes.get("attachment"))):
        return False
    return is_autoscaled(resource, hosts, facts.indexed, view)


def _stray_eips(compared: ResourceComparison, facts: Facts) -> Iterator[Finding]:
    """An interface has no attribute for a public address, so a stray one shows in no diff."""
    view, indexed, advice = compared.eips.view, facts.indexed, unexplained_eip(facts)
    for eip in view.eips_by_interface.get(compared.resource.id, ()) if view else ():
        if not (eip.ip in indexed.recorded_owners or eip.ip in indexed.copies or compared.eips.is_explained(eip)):
            summary = f"The Elastic IP {eip.ip} is on {eip.attached_to}, and nothing in the state explains it."
            yield _own(compared.resource, "public_ip", summary, advice, facts, cause="eip_attached", actual=eip.ip)


def _tags(compared: ResourceComparison, facts: Facts) -> Iterator[Finding]:
    resource, live = compared.resource, (compared.seen or {}).get("tags_all")
    recorded = resource.attributes.get("tags_all") or resource.attributes.get("tags") or {}
    if live is None or not isinstance(recorded, dict):
        return
    keys = [key for key in sorted({*recorded, *live}) if not matches_any(key, ("aws:*", *facts.options.ignore_tags))]
    if changed := [key for key in keys if (recorded.get(key) or "") != (live.get(key) or "")]:
        # Keys only: people keep secrets in tag values.
        summary = f"{resource.address} has other tags in EC2 than in the state: {', '.join(changed[:10])}."
        yield _own(resource, "tags", summary, _edit_advice("tags", facts), facts, cause="edited")


def _own(resource: Resource, attribute: str, summary: str, advice: Advice, facts: Facts, **more: Any) -> Finding:
    more |= {"source": resource.address, "resource_id": resource.id}
    return RULE.finding(resource.address, attribute, summary, advice, facts.options, **more)


RULE = FindingRule("setting-drift", _find, kind="attribute_drift")

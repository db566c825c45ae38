"""Differences between a resource's recorded attributes and what the provider would store now."""

from collections.abc import Container, Iterator
from typing import Any

from reconciler.addresses import canonical
from reconciler.checks import advice
from reconciler.checks.eips import holder_of, primary_interface
from reconciler.checks.options import CheckOptions
from reconciler.checks.survey import Sighting, Survey
from reconciler.checks.types import WATCHED
from reconciler.globs import matches_any
from reconciler.model import Advice, Cause, Finding, Remedy, Severity
from reconciler.state.model import Resource
from reconciler.state.values import members

# An instance's attribute, and the name that its primary interface has for the same thing.
_SHARED_WITH_INTERFACE = {"vpc_security_group_ids": "security_groups", "source_dest_check": "source_dest_check"}


def normal(value: Any) -> frozenset[str]:
    """Null, "", [] and absent are equal; order and IPv6 spelling do not count; nor does "true" against true."""
    if isinstance(value, bool):
        return frozenset([str(value).lower()])
    if isinstance(value, list):
        value = [(item.get("instance") or "") if isinstance(item, dict) else item for item in value]
    return frozenset(map(canonical, members(value)))


class AttributeCheck:
    """`in_use` holds the (resource, old address) pairs that something stale still holds."""

    def __init__(self, survey: Survey, options: CheckOptions, in_use: Container[tuple[str, str]]) -> None:
        self.survey, self.options, self.in_use = survey, options, in_use
        self.commands = options.commands
        self._hosts_by_interface = {primary_interface(r): r for r in survey.sightings if r.type == "aws_instance"}

    def __iter__(self) -> Iterator[Finding]:
        for resource, sighting in self.survey.sightings.items():
            if sighting.seen and not resource.deposed:
                yield from self._addresses(sighting)
                yield from self._power_state(sighting)
                yield from self._settings(sighting)
                yield from self._attachment(sighting)
                if self.options.compare_tags:
                    yield from self._tags(sighting)

    def _addresses(self, sighting: Sighting) -> Iterator[Finding]:
        resource, watched = sighting.resource, WATCHED[sighting.resource.type]
        for attribute, basis in (*((name, name) for name in watched.addresses), *watched.names):
            if not _differs(sighting, attribute):
                continue
            before, after = normal(resource.attributes.get(basis)), normal(sighting.now(basis))
            old, new = min(before - after, default=""), min(after - before, default="")
            cause = self.survey.cause(sighting, basis, old, new) if before != after else "edited"
            caution = self.survey.caution(sighting, old, new)
            used = any((resource.address, ip) in self.in_use for ip in before - after)
            severity: Severity = "warning" if used else "info"
            remedy: Remedy = "refresh"
            step = advice.refresh(self.commands, advice.cure_for(self.survey, cause, resource.address, new, old))
            source = self._if_gone(sighting.eips.managed(old))
            if sighting.eips.is_unexplained(old) or sighting.eips.is_unexplained(new):
                severity, remedy, step = "warning", "review", self._eip_advice(source)
            elif cause == "stopped":
                step = _start(sighting)
            elif cause == "removed" and caution:
                remedy, step = "review", advice.missing(self.commands)
            swaps = tuple((ip, new or None) for ip in sorted(before - after))
            yield _drift(
                sighting, attribute, cause, severity, remedy, step, source=source, caution=caution, swaps=swaps
            )

    def _power_state(self, sighting: Sighting) -> Iterator[Finding]:
        resource, now = sighting.resource, sighting.now("instance_state")
        if resource.type != "aws_instance" or not _differs(sighting, "instance_state"):
            return
        declared = (resource.id, "stopped") in self.survey.links.facts
        caution = self.survey.caution(sighting)
        if now == "shutting-down":
            yield _drift(sighting, "instance_state", "removed", "warning", "review", advice.missing(self.commands))
        elif now in ("stopping", "stopped") and not declared and resource.text("instance_state") != "stopping":
            yield _drift(sighting, "instance_state", "stopped", "warning", "review", _start(sighting), caution=caution)
        else:
            cause: Cause = "stopped" if now in ("stopping", "stopped") else "restarted"
            step = advice.refresh(self.commands, "To manage whether it runs, add an aws_ec2_instance_state.")
            yield _drift(sighting, "instance_state", cause, "info", "refresh", step, caution=caution)

    def _settings(self, sighting: Sighting) -> Iterator[Finding]:
        for attribute in WATCHED[sighting.resource.type].settings:
            if _differs(sighting, attribute):
                explained = self._is_set_elsewhere(sighting, attribute)
                yield self._lag(sighting, attribute, "edited") if explained else self._edit(sighting, attribute)

    def _is_set_elsewhere(self, sighting: Sighting, attribute: str) -> bool:
        resource = sighting.resource
        before, after = normal(resource.attributes.get(attribute)), normal(sighting.now(attribute))
        twin: Resource | None
        if resource.type == "aws_instance":
            interface = primary_interface(resource)
            twin, twin_attribute = self.survey.subject.by_id.get(interface), _SHARED_WITH_INTERFACE.get(attribute)
        else:
            interface = resource.id
            twin = self._hosts_by_interface.get(interface)
            twin_attribute = next((own for own, its in _SHARED_WITH_INTERFACE.items() if its == attribute), None)
        if twin and twin_attribute and normal(twin.attributes.get(twin_attribute)) == after:
            return True
        return before < after and all((interface, group) in self.survey.links.facts for group in after - before)

    def _attachment(self, sighting: Sighting) -> Iterator[Finding]:
        resource = sighting.resource
        changed = [name for name in WATCHED[resource.type].attachment if _differs(sighting, name)]
        if resource.type == "aws_eip":
            yield from self._eip(sighting, changed)
        elif resource.type == "aws_network_interface":
            yield from self._interface(sighting, changed)
        else:
            yield from (self._lag(sighting, attribute, "edited") for attribute in changed)

    def _eip(self, sighting: Sighting, changed: list[str]) -> Iterator[Finding]:
        was = sighting.resource.text("instance") or sighting.resource.text("network_interface")
        now = sighting.now("instance") or sighting.now("network_interface")
        cause: Cause = "eip_detached" if not now else "eip_moved" if was else "eip_attached"
        unexplained = sighting.eips.is_unexplained(sighting.resource.text("public_ip"))
        source = self._if_gone(self.survey.subject.by_id.get(was))
        for attribute in changed:
            if unexplained:
                yield _drift(sighting, attribute, cause, "warning", "review", self._eip_advice(source), source=source)
            else:
                yield self._lag(sighting, attribute, cause)

    def _if_gone(self, partner: Resource | None) -> str | None:
        """When an EIP or its holder is gone, that is the incident, and the other's change is part of it."""
        return partner.address if partner and self.survey.sightings[partner].seen is None else None

    def _eip_advice(self, gone: str | None) -> Advice:
        return advice.missing(self.commands) if gone else advice.unexplained_eip(self.commands)

    def _interface(self, sighting: Sighting, changed: list[str]) -> Iterator[Finding]:
        resource, view = sighting.resource, sighting.eips.view
        if changed:
            hosts = normal(sighting.now("attachment"))
            made_by = [
                block.get(key) for block in resource.blocks("attachment") for key in ("attachment_id", "instance")
            ]
            destroyed = not hosts and not self.survey.dropped.isdisjoint(members(made_by))
            explained = destroyed or any((resource.id, host) in self.survey.links.facts for host in hosts)
            yield self._lag(sighting, changed[0], "edited") if explained else self._edit(sighting, changed[0])
        subject = self.survey.subject
        # An interface has no attribute for a public address, so a stray one shows in no diff.
        for eip in view.eips_by_interface.get(resource.id, ()) if view else ():
            ip = eip["public_ip"]
            if ip not in subject.recorders and ip not in subject.references and not sighting.eips.is_explained(eip):
                yield Finding(
                    kind="attribute_drift",
                    address=resource.address,
                    attribute="public_ip",
                    actual=ip,
                    source=resource.address,
                    cause="eip_attached",
                    severity="warning",
                    remedy="review",
                    summary=f"The Elastic IP {ip} is on {holder_of(eip)}, and nothing in the state explains it.",
                    advice=advice.unexplained_eip(self.commands),
                    resource_id=resource.id,
                )

    def _tags(self, sighting: Sighting) -> Iterator[Finding]:
        attributes, live = sighting.resource.attributes, (sighting.seen or {}).get("tags_all")
        recorded = attributes.get("tags_all") or attributes.get("tags") or {}
        if live is None or not isinstance(recorded, dict):
            return
        ignored = ("aws:*", *self.options.ignore_tags)
        keys = [key for key in sorted({*recorded, *live}) if not matches_any(key, ignored)]
        if changed := [key for key in keys if (recorded.get(key) or "") != (live.get(key) or "")]:
            address = sighting.resource.address
            yield Finding(
                kind="attribute_drift",
                address=address,
                attribute="tags",
                source=address,
                cause="edited",
                severity="warning",
                remedy="review",
                # Keys only: people keep secrets in tag values.
                summary=f"{address} has other tags in EC2 than in the state: {', '.join(changed[:10])}.",
                advice=self._edit_advice("tags"),
                resource_id=sighting.resource.id,
            )

    def _lag(self, sighting: Sighting, attribute: str, cause: Cause) -> Finding:
        cure = "Another resource sets this, so the lag is harmless and any apply records it."
        return _drift(sighting, attribute, cause, "info", "refresh", advice.refresh(self.commands, cure))

    def _edit(self, sighting: Sighting, attribute: str) -> Finding:
        return _drift(sighting, attribute, "edited", "warning", "review", self._edit_advice(attribute))

    def _edit_advice(self, attribute: str) -> Advice:
        return advice.review(
            self.commands,
            "See whether the next apply would undo the edit",
            f"To keep it, put the new {attribute} in the configuration, or add {advice.ignore_changes(attribute)}.",
        )


def _start(sighting: Sighting) -> Advice:
    return advice.start_instance(
        sighting.instance_id, sighting.place.region, lost_address=_differs(sighting, "public_ip")
    )


def _differs(sighting: Sighting, attribute: str) -> bool:
    recorded, seen = sighting.resource.attributes, sighting.seen or {}
    if attribute not in seen or recorded.get(attribute) == seen[attribute]:
        return False
    # An older provider has no such attribute to store, and null is no answer for a flag or a type.
    unknown = attribute not in recorded and attribute not in ("public_ip", *WATCHED["aws_eip"].attachment)
    if unknown or (attribute in ("source_dest_check", "instance_type", "instance_state") and not recorded[attribute]):
        return recorded.get(attribute) is False
    return normal(recorded.get(attribute)) != normal(seen[attribute])


def _drift(
    sighting: Sighting,
    attribute: str,
    cause: Cause,
    severity: Severity,
    remedy: Remedy,
    step: Advice,
    *,
    source: str | None = None,
    caution: str | None = None,
    swaps: tuple[tuple[str, str | None], ...] = (),
) -> Finding:
    resource = sighting.resource
    recorded, actual = (
        ", ".join(sorted(normal(value))) or None
        for value in (resource.attributes.get(attribute), sighting.now(attribute))
    )
    now = actual or ("empty" if sighting.eips.view else "something else")
    why = "" if attribute == "instance_state" else f": {advice.HAPPENED[cause]}"
    return Finding(
        kind="attribute_drift",
        address=resource.address,
        attribute=attribute,
        recorded=recorded,
        actual=actual,
        source=source or resource.address,
        cause=cause,
        severity=severity,
        remedy=remedy,
        summary=f"{resource.address} records {attribute} as {recorded or 'empty'}, but it is {now}{why}.",
        advice=step,
        swaps=swaps,
        caution=caution,
        unsettled=sighting.unsettled,
        resource_id=resource.id,
    )

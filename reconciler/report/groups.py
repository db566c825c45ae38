"""Findings arranged by root cause. Every renderer and every alert is made from these."""

from collections.abc import Iterable
from dataclasses import dataclass

from reconciler.advice.steps import Step, steps_of
from reconciler.model.findings import (
    INCOMPLETE,
    LEFT_BEHIND,
    RANK,
    VERSION_BEHIND,
    Attribution,
    Cause,
    Finding,
    Severity,
    in_order,
    worst,
)
from reconciler.util.units import natural

_CAUSES: dict[Cause, str] = {
    "eip_attached": "Elastic IP attached",
    "eip_moved": "Elastic IP moved",
    "eip_detached": "Elastic IP detached",
    "restarted": "restarted",
    "stopped": "stopped",
    "removed": "removed",
    "edited": "edited outside Terraform",
}
_MOST_ATTRIBUTIONS = 3


@dataclass(frozen=True)
class Group:
    owner: str
    findings: list[Finding]

    @property
    def severity(self) -> Severity:
        return worst(self.findings)

    @property
    def planned_change(self) -> str | None:
        return self.findings[0].planned_change if self.findings else None

    @property
    def why(self) -> str:
        if not self.findings:  # the note of a target that was forgotten
            return "no longer watched"
        if self.planned_change:
            return self.planned_change
        if all(f.rule in LEFT_BEHIND and not (f.old_to_new or f.fingerprints) for f in self.findings):
            return "new version" if self.findings[0].rule == VERSION_BEHIND else "replaced under the same name"
        if {f.rule for f in self.findings if f.severity != "info"} & {*INCOMPLETE} and not self.old_to_new:
            return "a member was added"
        if all(finding.kind == "address_order" for finding in self.findings):
            return "addresses out of order"
        if cause := next((f.cause for f in self.findings if f.cause != "unknown"), None):
            return "replaced" if cause == "removed" and any(self.old_to_new.values()) else _CAUSES[cause]
        if all(finding.attribute == "id" and finding.kind == "attribute_drift" for finding in self.findings):
            return "managed by two states"
        if any(finding.source_target and finding.certainty == "confirmed" for finding in self.findings):
            return "changed"
        return "stale" if any(finding.certainty == "confirmed" for finding in self.findings) else "may be stale"

    @property
    def dependents(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_dependent]

    @property
    def own(self) -> list[Finding]:
        """What is wrong with the resource itself, less a host name that only follows its address."""
        own = [finding for finding in self.findings if not finding.is_dependent]
        drifted = {(f.address, f.attribute) for f in own}
        return [f for f in own if not f.attribute or (f.address, _derived_from(f.attribute)) not in drifted]

    @property
    def old_to_new(self) -> dict[str, str | None]:
        old_to_new: dict[str, str | None] = {}
        for finding in self.findings:
            for old, new in finding.old_to_new:
                old_to_new[old] = old_to_new.get(old) or new
        return old_to_new

    @property
    def steps(self) -> list[Step]:
        return steps_of(self.findings)

    @property
    def attributions(self) -> list[Attribution]:
        return list(dict.fromkeys(finding.attribution for finding in self.findings if finding.attribution))[
            :_MOST_ATTRIBUTIONS
        ]

    @property
    def preventions(self) -> list[str]:
        """Each sentence once, though two preventions may start alike."""
        said: set[str] = set()
        preventions = []
        for prevention in filter(None, (finding.prevention for finding in self.findings)):
            sentences = [sentence for sentence in prevention.sentences if sentence not in said]
            said.update(sentences)
            preventions.append(" ".join(sentences))
        return list(filter(None, preventions))


def _derived_from(attribute: str) -> str:
    origins = {"public_dns": "public_ip", "private_dns": "private_ip", "private_dns_name": "private_ip"}
    return origins.get(attribute, "network_interface" if attribute == "association_id" else "")


def by_owner(findings: Iterable[Finding]) -> list[Group]:
    roots: dict[str, list[Finding]] = {}
    for finding in in_order(findings):
        root = f"{finding.owner} in {finding.source_target}" if finding.source_target else finding.owner
        roots.setdefault(root, []).append(finding)
    return sorted(
        (Group(*item) for item in roots.items()), key=lambda group: (-RANK[group.severity], natural(group.owner))
    )

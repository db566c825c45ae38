"""How much a finding matters. Every command asks here."""

import re
from collections.abc import Iterable
from dataclasses import replace

from reconciler.model.addresses import Address
from reconciler.model.findings import RANK, Certainty, Finding, Harm, Kind, Severity
from reconciler.model.judgements import Judgement
from reconciler.model.values import is_ip, is_unknown
from reconciler.resources.allow_lists import is_allow_listed
from reconciler.resources.traffic import LABELS
from reconciler.state.copies import Copy
from reconciler.util.globs import matches_any
from reconciler.values.options import CheckOptions

# A resource records what it was made from, and that stays true when the original has gone.
_ORIGIN = re.compile(r".*snapshot.*|ami|source_(?:ami|instance|image|db_\w+)_\w+|restore_.*|creation_.*")
_REVISION = re.compile(r"(arn:.+:(?:task-definition/|layer:|function:|job-definition/)[^:]+):\d+")
OF_A_FAILING_PLAN: Severity = "warning"  # whatever the reader is, when what it reads will be gone
_OF_RESOURCES: dict[Kind, Severity] = {
    "missing_resource": "critical",
    "replacement_risk": "critical",
    "attribute_drift": "warning",
    "address_order": "warning",
}


def severity(
    kind: Kind,
    address: str,
    attribute: str | None,
    options: CheckOptions,
    certainty: Certainty = "confirmed",
    harm: Harm = "full",
    old_to_new: tuple[str, str | None] = ("", None),
    *,
    allow_listed: bool = False,
) -> Severity:
    """What is only suspected is at most a warning."""
    worst = _OF_RESOURCES.get(kind) or _of_dependent(
        Address.parse(address), attribute or "", *old_to_new, options, allow_listed=allow_listed
    )
    worst = "critical" if harm == "exposed" else worst
    if worst == "info" or harm == "none" or (harm == "traffic" and worst != "critical"):
        return "info"
    return "warning" if certainty == "suspected" or harm == "limited" else worst


def severity_of(copy: Copy, judgement: Judgement, options: CheckOptions) -> Severity:
    if judgement.last_seen:
        return judgement.last_seen.severity
    what = judgement.certainty, judgement.harm, (copy.value, judgement.old.successor)
    address, listed = copy.dependent.address, is_allow_listed(copy)
    return severity("stale_dependent", address, copy.attribute, options, *what, allow_listed=listed)


def at_most(level: Severity, cap: Severity) -> Severity:
    return min(level, cap, key=RANK.__getitem__)


def highest(caps: Iterable[Severity]) -> Severity:
    """The cap of what concerns several targets."""
    return max(caps, key=RANK.__getitem__, default="critical")


def capped(finding: Finding, cap: Severity) -> Finding:
    """Under its target's `max_severity`. That comes after the rules, so that it changes no verdict and no advice.

    The finding remembers what they gave it, so a higher cap raises it again.
    """
    full = finding.uncapped or finding.severity
    level = at_most(full, cap)
    if level == finding.severity:
        return finding
    return replace(finding, severity=level, uncapped=full if level != full else None)


def uncapped(finding: Finding) -> Finding:
    return capped(finding, "critical")


def carries_traffic(
    dependent: Address, attribute: str | None, options: CheckOptions, *, allow_listed: bool = False
) -> bool:
    """An IP in an allow-list is in a firewall rule, whatever the type that has the list."""
    follows = allow_listed or matches_any(dependent.type, options.traffic_types)
    return dependent.mode == "managed" and attribute not in LABELS and follows


def _of_dependent(
    dependent: Address, attribute: str, old: str, new: str | None, options: CheckOptions, *, allow_listed: bool
) -> Severity:
    if dependent.mode == "data":  # any plan reads it again
        return "info"
    if old and not is_ip(old):
        revision, newer = (_REVISION.fullmatch(value or "") for value in (old, new))
        if revision and (not new or is_unknown(new) or (newer and newer[1] == revision[1])):
            return "info"  # an older revision goes on working
        launched = dependent.type == "aws_instance" and attribute == "launch_template"
        if launched or _ORIGIN.fullmatch(attribute) or "snapshot" in dependent.type:
            return "info"
    return "critical" if carries_traffic(dependent, attribute, options, allow_listed=allow_listed) else "warning"

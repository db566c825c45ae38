"""A dependent that followed its owner's version, and is now behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reconciler.advice.left_behind import for_version
from reconciler.checks.rule import FindingRule
from reconciler.checks.severity import severity
from reconciler.model.findings import RANK, VERSION_BEHIND, Finding, Severity
from reconciler.resources.versions import VERSIONED, VersionUse, number
from reconciler.state.copies import values_in
from reconciler.values.facts import Facts
from reconciler.values.followers import following
from reconciler.values.generations import use_key, versions_of

# With these, a finding stays in the incident of the value that the old version holds.
_OF_THE_VALUE = (
    *("source", "source_target", "source_first_name", "dependent_target"),
    *("cause", "resource_id", "old_to_new", "fingerprints", "certainty"),
)


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    """An older revision's ARN may have a finding as an old value, which says as much as one at `info`."""
    known = {each.id for each in found}
    return (each for each in _behind(facts) if each.severity != "info" or each.id not in known)


def _behind(facts: Facts) -> Iterator[Finding]:
    matched = facts.summary.generations.matched if facts.summary.generations else ()
    for use in facts.relations.uses:
        newer = {name: now for name, now in versions_of(use.owner).items() if now > use.version}
        if not newer:
            continue
        follows, recorded = following(use, facts.graph), f"version {use.version}"
        standing = [
            f for f in facts.earlier if (f.rule, f.address, f.recorded) == (RULE.name, use.dependent.address, recorded)
        ]
        followed = (name for name in follows.attributes if follows.sure or standing or use_key(use, name) in matched)
        if now := max((newer[name] for name in followed if name in newer), default=None):
            yield from _findings(use, now, standing, facts, sure=follows.sure)


def _findings(use: VersionUse, now: int, standing: list[Finding], facts: Facts, *, sure: bool) -> Iterator[Finding]:
    address, owner, held = use.dependent.address, use.owner.address, _held(use, facts)
    summary = f"{address} is on version {use.version} of {owner}, which is now at version {now}."
    sure = sure or bool(held) or any(each.certainty == "confirmed" for each in standing)
    fields: dict[str, Any] = {"source": owner, "recorded": f"version {use.version}", "actual": f"version {now}"}
    fields["harm"] = "none" if VERSIONED[use.owner.type].keeps_working else "limited"
    advice = for_version(use, facts.options.workdir)
    found = RULE.finding(address, use.attribute, summary, advice, facts.options, sure=sure, **fields)
    levels: list[Severity] = [found.severity, *held, *(each.severity for each in standing)]
    repaired = [f for f in facts.earlier if f.address == owner and f.is_dependent and f.severity != "info"]
    inherited = [f for f in (*standing, *repaired) if f.source != owner and (f.old_to_new or f.fingerprints)]
    for each in inherited:
        yield replace(
            found,
            severity=max(found.severity, each.severity, key=RANK.__getitem__),
            summary=found.summary.adding(f"The old version still holds an old value of {each.source}."),
            **{name: getattr(each, name) for name in _OF_THE_VALUE},
        )
    if not inherited:
        said = found.summary.adding("The old version still holds a value that its owner has lost." * bool(held))
        yield replace(found, severity=max(levels, key=RANK.__getitem__), summary=said)


def _held(use: VersionUse, facts: Facts) -> list[Severity]:
    """How much each old value matters that the previous state shows in that version."""
    was = (facts.previous or {}).get(use.owner.address, {})
    versions = VERSIONED[use.owner.type].attributes
    if use.version not in (number(was.get(name)) for name in versions):
        return []
    return [
        severity("stale_dependent", holder.address, name, facts.options, old_to_new=(token.value, None))
        for name in was.keys() - versions.keys()
        for token in values_in(was[name])
        if facts.index.is_old(token.value) and number(token.value) is None
        for holder in (use.owner, use.dependent)
    ]


RULE = FindingRule(VERSION_BEHIND, _find)

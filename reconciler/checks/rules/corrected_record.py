"""A stale record that Route 53 no longer serves, so only the state is behind."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reconciler.advice import actions
from reconciler.checks.rule import FindingRule
from reconciler.checks.severity import severity
from reconciler.model.findings import Finding, Harm, Summary
from reconciler.state.copies import holds_any
from reconciler.state.model import may_read
from reconciler.values.facts import Facts

_MOST_NAMED = 3


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    if facts.dns_failed:  # what it last showed stands, so nothing rises again
        ids = {each.id for each in found}
        yield from (each for each in facts.earlier if each.live_dns == "corrected" and each.id in ids)
    declared = facts.indexed.dns_records.items() if facts.zones else ()
    keys = {record.address: key for key, record in declared if key.zone in facts.zones}
    for each in (each for each in found if each.address in keys and each.attribute == "records"):
        live = facts.zones[keys[each.address].zone].records.get(keys[each.address])
        served = [item["Value"] for item in (live or {}).get("ResourceRecords", ())]
        if not holds_any(served, dict(each.old_to_new)):
            values = ", ".join(served[:_MOST_NAMED]) or "an alias"
            now = f"already points it at {values}" if live else "no longer has the record"
            linked = not each.source_target and may_read(facts.resources[each.address], each.owner)
            yield _corrected(each, now, facts, refreshable=bool(live and linked and each.remedy == "apply"))


def _corrected(stale: Finding, now: str, facts: Facts, *, refreshable: bool) -> Finding:
    step = "The state is behind Route 53. Check that the next apply would not bring the old address back"
    workdir, prevention = facts.options.workdir, stale.prevention
    advice = actions.refresh(workdir, prevention) if refreshable else actions.review(workdir, step, prevention)
    harm: Harm = "none" if stale.severity == "info" else "limited"
    return replace(
        stale,
        rule=RULE.name,
        severity=severity(stale.kind, stale.address, stale.attribute, facts.options, stale.certainty, harm),
        summary=Summary(f"The state is behind: {stale.address} records {stale.recorded}, and Route 53 {now}."),
        live_dns="corrected",
        released=False,
        **advice.fields(),
    )


RULE = FindingRule("corrected-record", _find)

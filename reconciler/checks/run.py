"""All the checks, on one target: judge each copy, then ask the other rules."""

from dataclasses import replace

from reconciler.advice.locations import Query, locate
from reconciler.advice.safety import with_safe_applies
from reconciler.checks import judge
from reconciler.checks.findings import merged, of_copies
from reconciler.checks.severity import capped
from reconciler.model.findings import Finding, in_order
from reconciler.values.facts import Facts


def check(facts: Facts) -> list[Finding]:
    """With those that are ignored."""
    found = {finding.id: finding for finding in of_copies(judge.judge_all(facts), facts)}
    for rule in judge.finding_rules():
        if rule.refile and found:
            found = {finding.id: finding for finding in merged(rule.refile(facts, list(found.values())))}
        if new := list(rule.find(facts.in_time(), list(found.values()))):
            found |= {finding.id: _located(finding, facts) for finding in merged(new)}
    findings = with_safe_applies(in_order(found.values()), facts.resources) if found else []
    return in_order(capped(_with_repository(finding, facts), facts.options.max_severity) for finding in findings)


def _located(finding: Finding, facts: Facts) -> Finding:
    if finding.locations and finding.is_dependent and not finding.live_dns:  # a rule has only reworded it
        return finding
    if finding.is_dependent:
        olds, across = dict(finding.old_to_new), bool(finding.source_target)
        query = Query(finding.address, finding.attribute, finding.source, olds, across)
    else:
        typed = (finding.recorded or "").split(", ") if finding.kind == "attribute_drift" else ()
        query = Query(finding.address, finding.attribute, finding.source, recorded=tuple(typed))
    resource = facts.resources.get(finding.address) if facts.graph and finding.is_dependent else None
    locations = locate(query, facts.graph, resource).locations
    if locations == finding.locations:
        return finding
    return replace(finding, locations=locations, repository=None if locations else finding.repository)


def _with_repository(finding: Finding, facts: Facts) -> Finding:
    """One that stands from an earlier check keeps its own, as that check may have run in another folder."""
    if finding.repository or not (finding.locations and facts.options.repository and facts.graph):
        return finding
    base = str(facts.graph.configuration.working_directory or "")
    return replace(finding, repository=facts.options.repository, base=base)

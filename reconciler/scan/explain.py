"""The reads behind `explain`: those of `check`, and the code of every target in the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reconciler.explain.alerting import Alerting
from reconciler.explain.facts import lost_by
from reconciler.explain.model import CheckedState, Explanation
from reconciler.explain.quoting import Quoting
from reconciler.explain.run import explained, values_meant
from reconciler.impact.question import Question
from reconciler.impact.state import SearchedState
from reconciler.model.findings import Finding
from reconciler.model.records import Memory
from reconciler.scan.scanner import Scanner
from reconciler.scan.stages import Scan, facts_of
from reconciler.scan.targets import Discovery
from reconciler.state.copies import values_held
from reconciler.util.workers import Workers
from reconciler.values.sensitive import secrets_of


async def explain_targets(
    question: Question, found: Discovery, memories: Mapping[str, Memory], alerting: Alerting | None, scanner: Scanner
) -> Explanation:
    scanned = sorted(await scanner.scan_all(found.targets, memories), key=lambda scan: scan.target.name)
    errors = [report.error for report in (*(scan.report() for scan in scanned), *found.reports()) if report.error]
    scans = [scan for scan in scanned if isinstance(scan, Scan)]

    def covers(address: str) -> bool:
        return bool(question.address) and question.covers(address)

    values, workers, targets = {*question.values, *values_meant(covers, list(map(facts_of, scans)))}, Workers(), []
    secrets = _secrets_in_findings(scans)
    for scan in scans:
        answer = explained(_checked(scan, alerting), covers, values, quoting := _quoting(scan, secrets, question))
        if answer and not scan.graph and scan.target.code:
            graph = await scanner.code.graph(workers, scan.target, scan.loaded.indexed.state)
            if graph:
                answer = explained(_checked(replace(scan, graph=graph), alerting), covers, values, quoting)
        targets += [answer] if answer else []
    if scans and not targets:
        states = [SearchedState(facts_of(scan), scan.is_secret) for scan in scans]
        errors.append(question.not_found(states, owners_only=False))
    return Explanation(targets, errors)


def _checked(scan: Scan, alerting: Alerting | None) -> CheckedState:
    ignored = {finding.id: _why_ignored(finding, scan) for finding in scan.in_clear(scan.ignored)}
    return CheckedState(facts_of(scan), scan.in_clear([*scan.findings, *scan.ignored]), ignored, scan.record, alerting)


def _why_ignored(finding: Finding, scan: Scan) -> str:
    for position, rule in enumerate(scan.target.entry.ignore):
        if rule.covers(scan.target.name, finding, scan.at):
            return f"ignore[{position}] covers it ({rule.reason})"
    return "it is in the baseline"


def _secrets_in_findings(scans: Sequence[Scan]) -> set[str]:
    return {
        secret
        for scan in scans
        for finding in scan.with_secrets.values()
        for secret in secrets_of(finding, scan.is_secret, scan.has_plain_owner)
    }


def _quoting(scan: Scan, secrets: set[str], question: Question) -> Quoting:
    facts = facts_of(scan)
    quoted = {*question.values, *values_held([str(each.summary) for each in (*scan.findings, *scan.ignored)])}

    def is_secret(value: str) -> bool:
        """An old value is as secret as its successor, whether or not it has a finding."""
        successors = (old.successor for old in lost_by(value, facts) if old.successor)
        inherited = any(map(scan.is_secret, successors)) and not scan.has_plain_owner(value)
        return inherited or value in secrets or scan.is_secret(value)

    return Quoting(is_secret, lambda value: value in quoted or scan.has_plain_owner(value), secrets)

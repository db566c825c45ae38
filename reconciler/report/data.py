"""The report as JSON data. `report.schema.json` describes it; fields are only ever added."""

from collections.abc import Sequence
from typing import TypedDict

from reconciler.advice.wording import advice_of, command_of
from reconciler.model.findings import (
    Attribution,
    Cause,
    Certainty,
    ChangeAction,
    Finding,
    Kind,
    Outcome,
    Remedy,
    Repair,
    Severity,
    TargetReport,
)
from reconciler.report.summary import not_checked

SCHEMA_VERSION = 1


class AttributionData(TypedDict):
    principal: str
    action: str
    at: str
    terraform: bool


class LocationData(TypedDict):
    file: str
    line: int


class ChangeData(TypedDict):
    address: str
    action: ChangeAction


class RepairData(TypedDict):
    command: str
    proven: bool
    changes: list[ChangeData]
    planned_at: str | None


class FindingData(TypedDict):
    id: str
    rule: str
    kind: Kind
    address: str
    attribute: str | None
    recorded: str | None
    actual: str | None
    source: str | None
    source_target: str | None
    apply_after: list[str]
    live_dns: str | None
    cause: Cause
    severity: Severity
    certainty: Certainty
    remedy: Remedy
    summary: str
    advice: str
    locations: list[LocationData]
    repair: RepairData | None
    changed_by: AttributionData | None


class RefreshData(TypedDict):
    outcome: Outcome
    reason: str


class TargetData(TypedDict):
    name: str
    status: str
    error: str | None
    refresh: RefreshData | None
    pipeline: list[str]
    ignored: int
    waiting: str | None
    notes: list[str]
    not_checked: str | None
    findings: list[FindingData]


class ReportData(TypedDict):
    schema_version: int
    targets: list[TargetData]


def report_data(reports: Sequence[TargetReport]) -> ReportData:
    return {"schema_version": SCHEMA_VERSION, "targets": [_target(report) for report in reports]}


def finding_data(finding: Finding) -> FindingData:
    return {
        "id": finding.id,
        "rule": finding.rule,
        "kind": finding.kind,
        "address": finding.address,
        "attribute": finding.attribute,
        "recorded": finding.recorded,
        "actual": finding.actual,
        "source": finding.source,
        "source_target": finding.source_target,
        "apply_after": list(finding.apply_after),
        "live_dns": finding.live_dns,
        "cause": finding.cause,
        "severity": finding.severity,
        "certainty": finding.certainty,
        "remedy": finding.remedy,
        "summary": str(finding.summary),
        "advice": advice_of(finding),
        "locations": [{"file": location.file, "line": location.line} for location in finding.locations],
        "repair": _repair(finding),
        "changed_by": attribution_data(finding.attribution),
    }


def attribution_data(attribution: Attribution | None) -> AttributionData | None:
    if attribution is None:
        return None
    return {
        "principal": attribution.principal,
        "action": attribution.action,
        "at": attribution.at.isoformat(),
        "terraform": attribution.by_terraform,
    }


def _repair(finding: Finding) -> RepairData | None:
    command = command_of(finding.action, [finding.address]) if finding.applies else None
    if not (repair := finding.repair or (Repair(command) if command else None)):
        return None
    return {
        "command": repair.command,
        "proven": repair.proven,
        "changes": [{"address": change.address, "action": change.action} for change in repair.changes],
        "planned_at": repair.planned_at.isoformat() if repair.planned_at else None,
    }


def _target(report: TargetReport) -> TargetData:
    return {
        "name": report.name,
        "status": report.status,
        "error": report.error,
        "refresh": {"outcome": report.refresh.outcome, "reason": report.refresh.reason} if report.refresh else None,
        "pipeline": report.pipeline,
        "ignored": report.ignored,
        "waiting": report.waiting,
        "notes": report.notes,
        "not_checked": not_checked(report),
        "findings": [finding_data(finding) for finding in report.findings],
    }

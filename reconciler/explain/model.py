"""What `explain` is given, and its answer. The answer's fields are those of its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.explain.alerting import Alerting
from reconciler.model.findings import Certainty, Finding, Severity
from reconciler.model.judgements import Verdict
from reconciler.model.records import TargetRecord
from reconciler.values.facts import Facts


class CheckedState(NamedTuple):
    facts: Facts
    findings: Sequence[Finding]  # with their secrets, and with those that are ignored
    ignored: Mapping[str, str]  # by finding id: why
    record: TargetRecord
    alerting: Alerting | None  # None if there is no store


@dataclass(frozen=True)
class ExplainedFinding:
    id: str
    address: str
    attribute: str | None
    rule: str
    severity: Severity
    summary: str
    quiet: str | None  # why it pages nobody
    told: list[str]  # the sinks that took a message about it


@dataclass(frozen=True)
class ExplainedCopy:
    address: str
    attribute: str | None
    value: str | None  # None if it is blank, or may not be quoted
    facts: list[str]
    rule: str
    verdict: Verdict
    certainty: Certainty | None  # of a stale copy
    summary: str
    finding: ExplainedFinding | None


@dataclass(frozen=True)
class ExplainedTarget:
    name: str
    facts: list[str]  # about what was asked, where no copy says it
    not_read: list[str]
    copies: list[ExplainedCopy]
    findings: list[ExplainedFinding]  # those that belong to none of the copies


@dataclass(frozen=True)
class Explanation:
    targets: list[ExplainedTarget]
    errors: list[str]

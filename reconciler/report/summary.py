"""The one-line summaries that text and Markdown share."""

from collections import Counter
from collections.abc import Sequence

from reconciler.model import TargetReport
from reconciler.units import count


def headline(report: TargetReport) -> str:
    if report.error is not None:
        return "could not be checked"
    counts = Counter(finding.severity for finding in report.findings)
    found = ", ".join(f"{counts[level]} {level}" for level in ("critical", "warning") if counts[level]) or "clean"
    scope = f"{count(report.watched, 'resource')} watched" + (", offline: EC2 was not read" if report.offline else "")
    return f"{found} ({scope})"


def left_out(report: TargetReport) -> str | None:
    infos = sum(finding.severity == "info" for finding in report.findings)
    return f"{count(infos, 'info finding')} not shown; --verbose lists them" if infos else None


def totals(reports: Sequence[TargetReport]) -> str:
    counts = Counter(report.status for report in reports)
    return (
        f"{count(len(reports), 'target')}: {counts['clean']:,} clean, {counts['findings']:,} with findings, "
        f"{counts['error']:,} not checked"
    )

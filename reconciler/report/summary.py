"""The one-line summaries that text and Markdown share."""

from collections import Counter
from collections.abc import Iterator, Sequence

from reconciler.model import TargetReport
from reconciler.report.groups import by_root
from reconciler.units import count


def headline(report: TargetReport) -> str:
    if report.error is not None:
        return "could not be checked"
    # As many as the report goes on to show.
    counts = Counter(f.severity for group in by_root(report.findings) for f in (*group.own, *group.holders))
    found = ", ".join(f"{counts[level]} {level}" for level in ("critical", "warning") if counts[level]) or "clean"
    scope = f"{count(report.watched, 'resource')} watched" + (", offline: EC2 was not read" if report.offline else "")
    ignored = f", {count(report.ignored, 'finding')} ignored" if report.ignored else ""
    return f"{found} ({scope}{ignored})"


def remarks(report: TargetReport) -> Iterator[tuple[str, str]]:
    """What `run` did about the findings, as a label and its reason."""
    refresh = report.refresh
    if refresh and (report.status != "clean" or refresh.outcome != "skipped" or refresh.reason.startswith("dry run")):
        yield f"Refresh {refresh.outcome}", refresh.reason
    if report.waiting:
        yield "Not alerted yet", report.waiting


def left_out(report: TargetReport) -> str | None:
    infos = sum(finding.severity == "info" for finding in report.findings)
    return f"{count(infos, 'info finding')} not shown (see `check --verbose`)" if infos else None


def totals(reports: Sequence[TargetReport]) -> str:
    counts = Counter(report.status for report in reports)
    return (
        f"{count(len(reports), 'target')}: {counts['clean']:,} clean, {counts['findings']:,} with findings, "
        f"{counts['error']:,} not checked"
    )

"""The report for a terminal: what broke, what still holds the old address, what to run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rich.console import Console
from rich.text import Text

from reconciler.model.findings import INCOMPLETE, LEFT_BEHIND, RANK, Finding, TargetReport
from reconciler.report import summary
from reconciler.report.groups import Group
from reconciler.util.units import printable

STYLES = {
    "critical": "bold red",
    "warning": "yellow",
    "info": "blue",
    "clean": "green",
    "findings": "yellow",
    "error": "bold red",
}
_LIVE_DNS = {"dangling": ", live in Route 53", "corrected": ", state is behind: Route 53 has moved on"}
_MOST_TARGETS_IN_FULL = 5  # that have findings; with more, the same facts are set closer together
_WIDTH = 120  # up to which findings then share a line


def print_text(console: Console, reports: Sequence[TargetReport], *, verbose: bool = False) -> None:
    print_lines(console, list(_report(reports, verbose)))


def print_lines(console: Console, lines: Sequence[Text]) -> None:
    if console.is_terminal:
        # Never wrapped: a command has to survive being copied.
        console.print(Text("\n").join(lines), soft_wrap=True)
    else:
        console.out("\n".join(line.plain for line in lines), highlight=False)


def text_line(*parts: str | tuple[str, str]) -> Text:
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(text), style) for text, style in styled))


def _report(reports: Sequence[TargetReport], verbose: bool) -> Iterator[Text]:
    affected = sum(any(finding.severity != "info" for finding in report.findings) for report in reports)
    compact, room = affected > _MOST_TARGETS_IN_FULL and not verbose, summary.room_for_each(reports)
    listed = summary.worst_first(summary.listed(reports, verbose))
    shown = [summary.shown(_without_info(report) if compact else report, verbose, room) for report in listed]
    # What `lint` says there is a warning about the step, so it stays beside the step.
    shared = summary.shared_preventions(groups for r, (groups, _) in zip(listed, shown, strict=True) if not r.lint)
    spaced = True
    for report, (groups, notes) in zip(listed, shown, strict=True):
        body = list(_target(report, groups, notes, shared, compact))
        if not (spaced or compact) and body:
            yield text_line()
        style = (
            "info" if summary.is_clean_but_unwatched(report) or summary.is_only_partly_read(report) else report.status
        )
        yield text_line((report.name, "bold"), ": ", (summary.headline(report), STYLES[style]))
        yield from body
        if spaced := bool(body) and len(reports) > 1 and not compact:
            yield text_line()
    if not spaced and (shared or compact):
        yield text_line()
    for prevention, number in shared.items():
        yield text_line((f"Note {number}", "bold"), f": {prevention}")
    yield from [text_line()] * bool(shared)
    yield from _totals(reports)
    if affected > 1:
        yield from _table(reports, verbose)


def _without_info(report: TargetReport) -> TargetReport:
    """The table counts them for all targets at once."""
    return replace(report, findings=[finding for finding in report.findings if finding.severity != "info"])


def _totals(reports: Sequence[TargetReport]) -> Iterator[Text]:
    if order := summary.order_of_applies(reports):
        yield text_line((order, "bold"))
    if len(reports) > 1:
        yield text_line((summary.totals(reports), "bold"))
    for label, text in summary.limits(reports):
        yield text_line("  ", (label, "bold"), f": {text}.")


def _table(reports: Sequence[TargetReport], verbose: bool) -> Iterator[Text]:
    yield text_line(("  SEVERITY  FINDINGS  TARGETS", "dim"))
    for level, findings, targets in summary.by_severity(reports):
        hidden = level == "info" and findings and not verbose
        hint = f"  not shown ({summary.verbose_hint(reports[0])})" if hidden else ""
        yield text_line("  ", (f"{level:<8}", STYLES[level]), f"  {findings:>8,}  {targets:>7,}", (hint, "dim"))


def _target(
    report: TargetReport, groups: list[Group], notes: list[str], shared: Mapping[str, int], compact: bool
) -> Iterator[Text]:
    for label, reason in summary.remarks(report):
        yield text_line("  ", (label, "bold"), f": {reason}")
    gap = [text_line()] * bool(groups and not compact)
    for group in groups:
        heading, *rest = _group(group, report.offline, compact)
        preventions = group.preventions
        numbers = ", ".join(f"note {shared[text]}" for text in preventions if text in shared)
        yield from (*gap, heading + text_line((f" (see {numbers})" if numbers else "", "dim")), *rest)
        yield from (text_line("    ", (text, "dim")) for text in preventions if text not in shared)
    for note in notes:
        yield from (*gap, text_line("  ", (note, "dim")))


def _group(group: Group, offline: bool, compact: bool) -> Iterator[Text]:
    old_to_new, own = {} if group.planned_change else group.old_to_new, group.own
    dependents: dict[str, list[Finding]] = {old: [] for old in old_to_new}
    behind = [
        finding
        for finding in group.dependents
        if (
            (finding.certainty == "confirmed" or finding.planned_change or finding.rule == "output-behind")
            and not finding.recorded
            and finding.source_target
        )
        or ((finding.fingerprints or finding.rule in (*LEFT_BEHIND, *INCOMPLETE)) and not finding.old_to_new)
    ]
    for finding in () if group.planned_change else (f for f in group.dependents if f not in behind):
        for old in dict(finding.old_to_new) or ["(blank)"]:
            dependents.setdefault(old, []).append(finding)
    changes = {old: _change(old, old_to_new, findings, offline) for old, findings in dependents.items()}
    alone = [finding for finding in (*own, *behind) if not finding.old_to_new]
    level = group.severity
    heading = text_line("  ", (level.upper(), STYLES[level]), " ", (group.owner, "bold"), f": {group.why}")
    in_heading = compact and len(changes) == 1 and not alone
    yield Text(", ").join([heading, *changes.values()]) if in_heading else heading
    for attribution in group.attributions:
        yield text_line("    ", ("Who", "bold"), f": {attribution}")
    for finding in alone:
        suspected = " (suspected)" * (finding.certainty == "suspected")
        yield text_line("    ", str(finding.summary), (suspected, "dim"), _location(finding))
    if group.planned_change:
        yield from _forecast([finding for finding in group.dependents if finding not in behind])
    for old, findings in dependents.items():
        if not in_heading:
            yield text_line("    ") + changes[old]
        yield from (_packed if compact else _tree)([*(f for f in own if old in dict(f.old_to_new)), *findings])
    for number, step in enumerate(group.steps, 1):
        yield text_line(f"    {number}. {step.text}", ":" if step.command else ".")
        if step.command:
            yield text_line("       ", (step.command, "bold cyan"))


def _change(old: str, old_to_new: Mapping[str, str | None], findings: list[Finding], offline: bool) -> Text:
    # Offline, nothing shows the address that an instance is given when its EIP leaves.
    unread = ("unknown", "eip_moved", "eip_detached") if offline else ("unknown",)
    absent = "unknown" if any(f.cause in unread for f in findings) or old not in old_to_new else "none"
    return text_line((old, "red"), " -> ", (old_to_new.get(old) or absent, "green"))


def _forecast(dependents: list[Finding]) -> Iterator[Text]:
    by_value: dict[str | None, list[Finding]] = {}
    for finding in dependents:
        by_value.setdefault(finding.recorded if finding.source_target else None, []).append(finding)
    for findings in by_value.values():
        old = min(filter(None, (finding.recorded for finding in findings)), default="its earlier address")
        will = "will" if any(finding.certainty == "confirmed" for finding in findings) else "may"
        if findings[0].from_code:
            yield text_line(f"    These {will} be left with an old value:")
        else:
            yield text_line(f"    The apply {will} leave these with ", (old, "red"), ":")
        yield from _tree(findings)


def _tree(findings: list[Finding]) -> Iterator[Text]:
    labels = list(map(_label, findings))
    width = min(max(map(len, labels), default=0), 60)
    for position, (label, finding) in enumerate(zip(labels, findings, strict=True), 1):
        yield text_line(
            ("    └─ " if position == len(findings) else "    ├─ ", "dim"),
            f"{label:<{width}}  ",
            (finding.severity, STYLES[finding.severity]),
            (_qualifiers(finding), "dim"),
            " " * (len("critical") - len(finding.severity)) * bool(finding.locations),
            _location(finding),
        )


def _packed(findings: list[Finding]) -> list[Text]:
    """What the tree says, with findings that are rated alike on one line."""
    alike: dict[tuple[str, str], list[Text]] = {}
    for finding in sorted(findings, key=lambda finding: -RANK[finding.severity]):
        level, qualifiers = finding.severity, _qualifiers(finding)
        at = (" at ", (str(finding.locations[0]), "cyan")) if finding.locations else ()
        item, lines = text_line(_label(finding), *at), alike.setdefault((level, qualifiers), [])
        if lines and len(lines[-1]) + len(", ") + len(item) <= _WIDTH:
            lines[-1] += text_line(", ") + item
        else:
            lines.append(text_line("    ", (level, STYLES[level]), (qualifiers, "dim"), ": ") + item)
    return [line for lines in alike.values() for line in lines]


def _label(finding: Finding) -> str:
    return f"{finding.address} ({finding.attribute})" if finding.attribute else finding.address


def _qualifiers(finding: Finding) -> str:
    return ", suspected" * (finding.certainty == "suspected") + _LIVE_DNS.get(finding.live_dns or "", "")


def _location(finding: Finding) -> tuple[str, str]:
    return f"  {finding.locations[0]}" if finding.locations else "", "cyan"

"""The report for a pull request or a ticket."""

import re
from collections.abc import Iterator, Sequence

from reconciler.model.findings import INCOMPLETE, LEFT_BEHIND, Finding, TargetReport
from reconciler.report import summary
from reconciler.report.groups import Group
from reconciler.util.units import printable

_MOST_ROWS = 100
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#!$]|:(?=//)|(?<=www)\.|(?<![0-9A-Za-z])_|_(?![0-9A-Za-z])")


def render_markdown(reports: Sequence[TargetReport], *, verbose: bool = False) -> str:
    from reconciler.report.map.mermaid import mermaid
    from reconciler.report.map.order import order_picture

    listed = summary.listed(reports, verbose) if any(report.forecast for report in reports) else reports
    room = summary.room_for_each(reports)
    blocks = [block for report in summary.worst_first(listed) for block in _target(report, verbose, room)]
    if order := summary.order_of_applies(reports):
        blocks.append(prose(order))
    if picture := order_picture(summary.planned_across(reports)):
        blocks.append(f"```mermaid\n{mermaid(picture)}\n```")
    limits = (f"**{label}:** {text}." for label, text in summary.limits(reports))
    return "\n\n".join([*blocks, *[summary.totals(reports)] * (len(reports) > 1), *limits])


def prose(text: str) -> str:
    # A zero-width space after @ keeps a name from mentioning anybody.
    return _MARKUP.sub(r"\\\g<0>", printable(text)).replace("@", "@&#8203;")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code_span(text: str | None) -> str:
    if not text:
        return "none"
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{printable(text)}{pad}{fence}"


def _target(report: TargetReport, verbose: bool, room: int) -> Iterator[str]:
    yield f"## {code_span(report.name)}: {summary.headline(report)}"
    if report.error is not None:
        yield f"**Error:** {prose(report.error)}"
    for label, reason in summary.remarks(report):
        yield f"**{label}:** {prose(reason)}"
    groups, notes = summary.shown(report, verbose, room)
    for group in groups:
        yield from _group(group)
    yield from (f"{note}." for note in notes)


def _sentence(finding: Finding) -> str:
    unquoted = (finding.source_target and not finding.recorded) or finding.rule in (*LEFT_BEHIND, *INCOMPLETE)
    if finding.from_code or unquoted or not (finding.planned_change and finding.is_dependent):
        return prose(str(finding.summary))
    # The heading has said why.
    where = prose(finding.attribute or "value")
    verb = "will" if finding.certainty == "confirmed" else "may"
    return (
        f"Its {where} {verb} be left with {code_span(finding.recorded) if finding.recorded else 'the earlier address'}."
    )


def _group(group: Group) -> Iterator[str]:
    yield f"### {group.severity.capitalize()}: {code_span(group.owner)}, {group.why}"
    for attribution in group.attributions:
        yield f"**Who:** {prose(str(attribution))}."
    findings = [*group.own, *group.dependents]
    # A plan seldom knows both addresses, and the sentence gives those that it does.
    columns = ["Address"] if group.planned_change else ["Address", "Recorded", "Actual"]
    rows = [f"| Severity | {' | '.join(columns)} | Finding |", "|---" * (len(columns) + 2) + "|"]
    for finding in findings[:_MOST_ROWS]:
        level = finding.severity + ", suspected" * (finding.certainty == "suspected")
        cells = (finding.address, finding.recorded, finding.actual)[: len(columns)]
        values = (code_span(value).replace("|", r"\|") for value in cells)
        where = "".join(f" See {code_span(str(first))}." for first in finding.locations[:1]).replace("|", r"\|")
        rows.append(f"| {level} | {' | '.join(values)} | {_sentence(finding)}{where} |")
    yield "\n".join(rows)
    if len(findings) > _MOST_ROWS:
        yield f"{len(findings) - _MOST_ROWS:,} more are in the JSON report."
    for step in group.steps:
        yield prose(step.text) + (":" if step.command else ".")
        if step.command:
            fence = _fence(step.command, 3)
            yield f"{fence}sh\n{printable(step.command)}\n{fence}"
    for prevention in group.preventions:
        # Advice marks HCL with backticks. Either way a name in it stays text.
        yield "".join(code_span(part) if odd % 2 else prose(part) for odd, part in enumerate(prevention.split("`")))

"""The order, the counts and the one-line summaries that text and Markdown share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from reconciler.advice.wording import advice_of
from reconciler.model.findings import Finding, Severity, TargetReport
from reconciler.report.groups import Group, by_owner
from reconciler.util.units import count, natural

# A forecast has to fit a pull-request comment, which GitHub limits to 65,536 characters.
_FORECAST_ROWS = 20
_FORECAST_CHARACTERS = 40_000
_MOST_CLEAN_TARGETS = 20
NOTHING_WATCHED = "no resource to compare with EC2"
NOTHING_FOUND = "nothing found in what could be read"
CHECKED = "only for old values that the state's earlier versions, its data sources or the other targets reveal"
NOT_CHECKED = (
    "whether its resources still match AWS, as none is an instance, Elastic IP, network interface, NAT gateway "
    "or spot request"
)


def _counts(report: TargetReport) -> Counter[str]:
    """As many as the report goes on to show."""
    return Counter(f.severity for group in by_owner(report.findings) for f in (*group.own, *group.dependents))


def worst_first(reports: Sequence[TargetReport]) -> list[TargetReport]:
    """Equals keep their order. A forecast starts with its plan, from which the rest follows."""

    def rank(report: TargetReport) -> tuple[int, int, bool]:
        counts = _counts(report)
        return -counts["critical"], -counts["warning"], report.error is None

    plan = int(any(report.forecast for report in reports))
    return [*reports[:plan], *sorted(reports[plan:], key=rank)]


def by_severity(reports: Sequence[TargetReport]) -> list[tuple[Severity, int, int]]:
    """Each severity, its findings, and the targets that have one."""
    counts = [_counts(report) for report in reports]
    levels: dict[Severity, list[int]] = {
        "critical": [each["critical"] for each in counts],
        "warning": [each["warning"] for each in counts],
        "info": [sum(f.severity == "info" for f in report.findings) for report in reports],  # as `shown` counts them
    }
    return [(level, sum(numbers), sum(map(bool, numbers))) for level, numbers in levels.items()]


def shared_preventions(groups_by_target: Iterable[Iterable[Group]]) -> dict[str, int]:
    """Those that several targets have, numbered in the order in which they come up."""
    each_once = (dict.fromkeys(text for group in groups for text in group.preventions) for groups in groups_by_target)
    uses = Counter(text for texts in each_once for text in texts)
    return {text: number for number, text in enumerate((text for text in uses if uses[text] > 1), 1)}


def verbose_hint(report: TargetReport) -> str:
    return f"see `{'forecast' if report.forecast else 'lint' if report.lint else 'check'} --verbose`"


def headline(report: TargetReport) -> str:
    if report.error is not None and not report.findings:
        return "could not be checked"
    counts = _counts(report)
    found = ", ".join(f"{counts[level]} {level}" for level in ("critical", "warning") if counts[level]) or "clean"
    if report.error is not None:
        return f"could not be fully checked ({'nothing so far' if found == 'clean' else found})"
    if found == "clean" and report.partly_read:
        found = NOTHING_FOUND
    ignored = f", {count(report.ignored, 'finding')} ignored" if report.ignored else ""
    if report.forecast:
        return f"{found} (forecast for {count(report.watched, 'resource')}{ignored})"
    scope = f"{count(report.watched, 'resource')} watched"
    if report.watches_nothing:
        found, scope = "no old value found" if found == "clean" else found, NOTHING_WATCHED
    scope += ", offline: EC2 was not read" if report.offline else ""
    scope = f"{count(report.watched, 'resource')} in the code" if report.lint else scope
    return f"{found} ({scope}{ignored})"


def listed(reports: Sequence[TargetReport], verbose: bool) -> Sequence[TargetReport]:
    """Among many targets, the totals speak for the clean ones."""
    if verbose or len(reports) <= _MOST_CLEAN_TARGETS:
        return reports
    return [report for report in reports if report.status != "clean" or any(remarks(report))]


def room_for_each(reports: Sequence[TargetReport]) -> int:
    """The targets of a forecast share one comment."""
    return _FORECAST_CHARACTERS // max(1, sum(report.status != "clean" for report in reports))


def in_order_of_applies(chains: Iterable[Sequence[str]]) -> list[str]:
    """States may read each other, so the order is the best there is."""
    earlier: dict[str, set[str]] = {}
    for chain in chains:
        for position, target in enumerate(chain):
            earlier.setdefault(target, set()).update(chain[:position])
    order: list[str] = []
    while earlier:
        order.append(min(earlier, key=lambda target: (len(earlier[target] & earlier.keys()), natural(target))))
        del earlier[order[-1]]
    return order


def planned_across(reports: Sequence[TargetReport]) -> list[Finding]:
    return [f for report in reports for f in report.findings if f.planned_in and f.severity != "info"]


def order_of_applies(reports: Sequence[TargetReport]) -> str | None:
    """Of a forecast across states."""
    order = in_order_of_applies((*f.apply_after, f.dependent_target or "") for f in planned_across(reports))
    return f"Order of applies: {', then '.join(order)}" if order else None


def shown(report: TargetReport, verbose: bool, room: int) -> tuple[list[Group], list[str]]:
    """The groups to print, and notes on the findings that they leave out."""
    wanted = [finding for finding in report.findings if verbose or finding.severity != "info"]
    groups, infos = by_owner(wanted), len(report.findings) - len(wanted)
    notes = [f"{count(infos, 'info finding')} not shown ({verbose_hint(report)})"] if infos else []
    if not report.forecast:
        return groups, notes
    kept, size = [], 0
    for group in groups:
        findings = [*group.own, *group.dependents][:_FORECAST_ROWS]
        size += sum(len(f.address) + len(str(f.summary)) + len(advice_of(f)) for f in findings) + len(group.owner)
        if size <= room:
            kept.append(Group(group.owner, findings))
    cut = len(wanted) - sum(len(group.findings) for group in kept)
    return kept, [f"{count(cut, 'more finding')} in the JSON report", *notes] if cut else notes


def remarks(report: TargetReport) -> Iterator[tuple[str, str]]:
    """What `run` did about the findings, and what could not be read, as a label and its reason."""
    refresh = report.refresh
    if refresh and (report.status != "clean" or refresh.outcome != "skipped" or refresh.dry_run):
        yield f"Refresh {refresh.outcome}", refresh.reason
    yield from (("Pipeline", sentence) for sentence in report.pipeline)
    if report.waiting:
        yield "Not alerted yet", report.waiting
    yield from (("Code not read", note) for note in report.notes)
    yield from (("Past not read", error) for error in report.past_errors)


def not_checked(report: TargetReport) -> str | None:
    """What the lack of a finding does not cover."""
    parts = [NOT_CHECKED] * report.watches_nothing
    parts += (f"the state's past, in {error}" for error in report.past_errors)
    parts += (f"the code, in {note}" for note in report.notes)
    return "; ".join(parts) or None


def limits(reports: Sequence[TargetReport]) -> list[tuple[str, str]]:
    """So that a state with nothing to compare does not read as a pass. Said once, however many there are."""
    if not any(map(is_clean_but_unwatched, reports)):
        return []
    where = " in each such target" * (len(reports) > 1)
    return [(f"Checked{where}", CHECKED), (f"Not checked{where}", NOT_CHECKED)]


def is_clean_but_unwatched(report: TargetReport) -> bool:
    return report.watches_nothing and report.status == "clean"


def is_only_partly_read(report: TargetReport) -> bool:
    return report.partly_read and report.status == "clean"


def totals(reports: Sequence[TargetReport]) -> str:
    counts = Counter("partly" if is_only_partly_read(report) else report.status for report in reports)
    unwatched = sum(is_clean_but_unwatched(report) and not report.partly_read for report in reports)
    of_them = f" ({unwatched:,} with {NOTHING_WATCHED})" if unwatched else ""
    parts = [f"{counts['clean']:,} clean{of_them}"] * bool(counts["clean"] or not counts["partly"])
    parts += [f"{counts['partly']:,} partly read"] * bool(counts["partly"])
    parts += [f"{counts['findings']:,} with findings", f"{counts['error']:,} not checked"]
    return f"{count(len(reports), 'target')}: {', '.join(parts)}"

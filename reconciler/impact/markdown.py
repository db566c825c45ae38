"""The tree for a pull request or a ticket."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from reconciler.impact import wording
from reconciler.impact.model import Affected, Impact, Subject
from reconciler.report.markdown import code_span, prose
from reconciler.util.units import count

_MOST_CHARACTERS = 50_000  # GitHub limits a comment to 65,536
_MOST_ERRORS = 10


def render_markdown(impact: Impact) -> str:
    lines = [line for match in wording.shown(impact) for line in (*_match(match), "")]
    fitting = sum(size <= _MOST_CHARACTERS for size in accumulate(len(line) + 1 for line in lines))
    if cut := len(lines) - fitting:
        lines[fitting:] = ["", f"{count(cut, 'more line')} left out. The JSON report has everything.", ""]
    errors = (f"- {prose(error)}" for error in list(impact.unread.values())[:_MOST_ERRORS])
    warning = [f"**{wording.incomplete(impact)}**", "", *errors, ""] if impact.unread else []
    return "\n".join([*warning, *lines, "\n\n".join(map(prose, wording.closing(impact)))])


def _match(match: Subject) -> Iterator[str]:
    owner = f"{code_span(match.address)} in {code_span(match.target)}"
    yield f"## {owner if match.address else 'No watched resource owns it'}"
    yield from ("", wording.verdict(match))
    for value in match.values:
        if value.dependents or len(match.values) == 1:
            attribute = f" ({code_span(value.attribute)})" if value.attribute else ""
            quoted = code_span(value.value) if value.value else "(not shown)"
            yield from ("", f"{quoted}{attribute}, {prose(wording.fate(value))}.", "")
            yield from _tree(value.dependents, match.target, "")
    if match.others:
        yield from ("", f"{wording.OTHERS}:", "")
        yield from _tree(match.others, match.target, "")


def _tree(dependents: Sequence[Affected], target: str | None, indent: str) -> Iterator[str]:
    for dependent in dependents:
        name = code_span(dependent.address) + (f" ({code_span(dependent.attribute)})" if dependent.attribute else "")
        where = f" in {code_span(dependent.target)}" * (dependent.target != target)
        details = [dependent.severity, wording.remarks(dependent), *map(code_span, map(str, dependent.locations[:1]))]
        yield f"{indent}- {', '.join(filter(None, [name + where, *details]))}"
        yield from _tree(dependent.dependents, dependent.target, indent + "  ")

"""An explanation, for a terminal."""

from collections.abc import Iterator

from reconciler.explain.model import ExplainedCopy, ExplainedFinding, ExplainedTarget
from reconciler.util.units import printable


def render_text(target: ExplainedTarget) -> str:
    return "\n".join(map(printable, _lines(target)))


def _lines(target: ExplainedTarget) -> Iterator[str]:
    yield target.name
    for copy in target.copies:
        yield from _copy(copy)
    for finding in target.findings:
        yield from ("", f"  {_place(finding)}", f"    Rule {finding.rule}: {finding.summary}", _outcome(finding))
    if target.facts:
        yield from ("", *(f"  {fact}" for fact in target.facts))
    if target.not_read:
        yield from ("", "  Not read:", *(f"    - {each}" for each in target.not_read))


def _copy(copy: ExplainedCopy) -> Iterator[str]:
    yield ""
    yield f"  {_place(copy)}: {copy.verdict}{f', {copy.certainty}' if copy.certainty else ''}"
    yield from (f"    - {fact}" for fact in copy.facts)
    yield f"    Rule {copy.rule}: {copy.summary}"
    if copy.finding and copy.finding.rule != copy.rule:
        yield f"    Rule {copy.finding.rule}: {copy.finding.summary}"
    yield _outcome(copy.finding)


def _place(each: ExplainedCopy | ExplainedFinding) -> str:
    return f"{each.address} ({each.attribute})" if each.attribute else each.address


def _outcome(finding: ExplainedFinding | None) -> str:
    if not finding:
        return "    No finding, so nothing pages."
    told = f" Told: {', '.join(finding.told)}." if finding.told else ""
    quiet = f" {'Held back' if told else 'Nothing pages'}: {finding.quiet}." if finding.quiet else ""
    return f"    Finding: {finding.severity}.{told}{quiet}"

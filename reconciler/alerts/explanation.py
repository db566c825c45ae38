"""The body of an alert: what changed, said once, and then a line for each finding, the worst first."""

from collections.abc import Sequence
from dataclasses import replace

from reconciler.advice.changes import kind_in_words, quoted_value
from reconciler.alerts.headline import importance
from reconciler.model.findings import RANK, Cause, Finding, Summary
from reconciler.model.values import is_ip

_MOST_CHANGES = 4
_Key = tuple[str, str, str | None]


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (-RANK[f.severity], not f.is_dependent, importance(f)))


def what_changed(findings: Sequence[Finding], root: str) -> str:
    """For a page's summary. It is blank if the owner only lost the value, as the cause then says it all."""
    changed = (f for f in worst_first(findings) if _key(f) and f.certainty == "confirmed")
    lead = next((f for f in changed if f.actual or (f.summary.change and not f.summary.change.because)), None)
    return f"{_subject(lead, root)} changed" if lead else ""


class AlertBody:
    """Of findings that are in the order in which they are listed."""

    def __init__(self, findings: Sequence[Finding], root: str) -> None:
        self._findings, self._root = findings, root
        self._changes: dict[_Key, list[Finding]] = {}
        for finding in findings:
            if (key := _key(finding)) and (key in self._changes or len(self._changes) < _MOST_CHANGES):
                self._changes.setdefault(key, []).append(finding)

    def changes(self) -> list[str]:
        """One line for each value."""
        lines, said = [], set[tuple[str, str]]()
        for (_, resource, old), findings in self._changes.items():
            changes = [finding.summary.change for finding in findings if finding.summary.change]
            subject, because = _subject(findings[0], self._root), changes[0].because
            new = next(filter(None, (dict(finding.old_to_new).get(old or "") for finding in findings)), None)
            if old and not new:
                text = f"{subject} was {old} until {because or 'it changed'}."
            else:
                text = f"{subject} changed{f' from {old} to {new}' if old else ''}"
                text += f", because {because}." if because and (resource, because) not in said else "."
            said.add((resource, because))
            if any(finding.released for finding in findings):
                text += " Anyone can be given the old address next."
            elif whereabouts := next(filter(None, (change.whereabouts for change in changes)), None):
                text += f" The old address {whereabouts}."
            lines.append(text[0].upper() + text[1:])
        return lines

    def lines(self) -> list[str]:
        """One for each finding, less what has been said. The location comes first, as a long line loses its end."""
        causes: set[Cause] = {finding.cause for findings in self._changes.values() for finding in findings}
        lines, said = [], set[str]()
        for finding in self._findings:
            summary, is_given = finding.summary, _key(finding) in self._changes
            is_drift = finding.kind == "attribute_drift" and not summary.change
            is_said = summary.reason in said or is_given or (is_drift and finding.cause in causes)
            if summary.reason and is_said:
                summary = _brief(finding, is_given=is_given)
            text = replace(summary, remarks=tuple(remark for remark in summary.remarks if remark not in said))
            said.update((finding.summary.reason or summary.text, *summary.remarks))
            where = "".join(f"{location}: " for location in finding.locations[:1])
            lines.append(f"- {finding.severity}: {where}{text}{' (suspected)' * (finding.certainty == 'suspected')}")
        return lines


def _key(finding: Finding) -> _Key | None:
    change = finding.summary.change
    return (change.subject, change.resource, quoted_value(finding)) if change else None


def _subject(finding: Finding, root: str) -> str:
    assert finding.summary.change
    subject, resource = finding.summary.change.subject, finding.summary.change.resource
    return subject if resource in ("", root) else f"{subject} ({resource})"


def _brief(finding: Finding, *, is_given: bool) -> Summary:
    """Its summary less the reason. `is_given`: the message has its old value already, so a long one is not repeated."""
    value, old = finding.summary.value, quoted_value(finding) if finding.is_dependent else None
    asides = [f"DNS name {finding.dns_name}"] if finding.dns_name and not finding.live_dns else []
    if is_given and value == old and not is_ip(value):
        value = f"the old {kind_in_words(value)}"
    elif old and finding.actual and finding.actual not in finding.new_values:  # in another spelling
        asides.append(f"now {finding.actual}")
    return replace(finding.summary, value=value, reason=f" ({'; '.join(asides)})." if asides else ".")

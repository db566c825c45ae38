"""What has become of a finding on its way to the sinks, as the store shows it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from reconciler.alerts.due import Subscription
from reconciler.alerts.progress import asked_at
from reconciler.alerts.quieting import QuietWindow
from reconciler.model.findings import Finding, reaches
from reconciler.model.incidents import Delivery, Incident, Silence, is_shared_page, key_of
from reconciler.model.records import TargetRecord
from reconciler.util.units import format_time


@dataclass(frozen=True)
class Alerting:
    incidents: Mapping[str, Incident]  # the open ones, by key
    deliveries: Mapping[tuple[str, str], Sequence[Delivery]]  # theirs and the shared pages', by key and sink
    failing: Mapping[str, Collection[str]]  # by key: the sinks that failed to take it, and have taken nothing since
    sinks: Mapping[str, Subscription]  # by name
    silences: Sequence[Silence]
    windows: Sequence[QuietWindow]
    now: datetime

    def told(self, finding: Finding, record: TargetRecord) -> list[str]:
        """The sinks that took a message which had it, or a shared page which lists its incident."""
        incident = self._incident_of(finding, record)
        if not incident or (asked := asked_at(incident, finding)) is None:
            return []
        sinks = set()
        for (key, sink), said in self.deliveries.items():
            last = next((each for each in reversed(said) if each.confirmed and not each.dropped), None)
            if not last or last.event == "resolved":
                continue
            has_it = key == incident.key and last.incident_id == incident.id and last.revision >= asked
            has_it = has_it and reaches(last.severity, finding.severity)
            if has_it or (is_shared_page(key) and incident.occurrence in last.members):
                sinks.add(sink)
        return sorted(sinks)

    def why_quiet(self, finding: Finding, record: TargetRecord, told: Collection[str]) -> str | None:
        if finding.id in record.waiting:
            return "it is new, and waits out alerts.grace or an apply in progress"
        if not (incident := self._incident_of(finding, record)):
            too_mild = [self._too_mild(sink, finding) for sink in self.sinks]
            return "; ".join(too_mild) if too_mild and all(too_mild) else "no cycle has recorded it yet"
        if silence := next((each for each in self.silences if each.covers(incident, self.now)), None):
            return f"silence {silence.id} covers it until {format_time(silence.expires_at)} ({silence.reason})"
        for position, window in enumerate(self.windows):
            if window.covers(incident, self.now):
                return f"quiet[{position}] covers it" + f" ({window.reason})" * bool(window.reason)
        if (hold := incident.hold) and hold.covers(finding.severity) and hold.until > self.now:
            return f"its page waits for a pipeline until {format_time(hold.until)}"
        reasons = [self._why_not_told(sink, finding, incident) for sink in self.sinks if sink not in told]
        return "; ".join(reasons) or (None if told else "no sink is configured")

    def _why_not_told(self, sink: str, finding: Finding, incident: Incident) -> str:
        if not self.sinks[sink].follows(incident):
            return f"{sink} takes only the targets {', '.join(self.sinks[sink].targets)}"
        if sink in self.failing.get(incident.key, ()):
            return f"messages to {sink} are failing, and `reconciler notify-test` shows why"
        return self._too_mild(sink, finding) or f"{sink} has not been told yet"

    def _too_mild(self, sink: str, finding: Finding) -> str:
        if reaches(finding.severity, least := self.sinks[sink].min_severity):
            return ""
        reason = f"{sink} takes nothing below {least}"
        if finding.uncapped and reaches(finding.uncapped, least):
            return f"{reason}, and max_severity lowers this to {finding.severity}"
        return reason

    def _incident_of(self, finding: Finding, record: TargetRecord) -> Incident | None:
        incident = self.incidents.get(key_of(finding, record.key_name))
        listed = zip(incident.findings, map(incident.key_name, incident.holders), strict=False) if incident else ()
        return incident if any((each.id, name) == (finding.id, record.key_name) for each, name in listed) else None

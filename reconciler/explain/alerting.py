"""What has become of a finding on its way to the sinks, as the store shows it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from reconciler.alerts.progress import asked_at
from reconciler.alerts.quieting import QuietWindow
from reconciler.model.findings import Finding
from reconciler.model.incidents import Delivery, Incident, Silence, is_shared_page, key_of
from reconciler.model.records import TargetRecord
from reconciler.util.units import format_time, some


@dataclass(frozen=True)
class Alerting:
    incidents: Mapping[str, Incident]  # the open ones, by key
    deliveries: Mapping[tuple[str, str], Sequence[Delivery]]  # theirs and the shared pages', by key and sink
    failing: Mapping[str, Collection[str]]  # by key: the sinks that failed to take it, and have taken nothing since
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
            if has_it or (is_shared_page(key) and incident.occurrence in last.members):
                sinks.add(sink)
        return sorted(sinks)

    def why_quiet(self, finding: Finding, record: TargetRecord) -> str | None:
        if finding.id in record.waiting:
            return "it is new, and waits out alerts.grace or an apply in progress"
        if not (incident := self._incident_of(finding, record)):
            return "no incident has it, as it is newer than the last cycle or below every sink's min_severity"
        if silence := next((each for each in self.silences if each.covers(incident, self.now)), None):
            return f"silence {silence.id} covers it until {format_time(silence.expires_at)} ({silence.reason})"
        for position, window in enumerate(self.windows):
            if window.covers(incident, self.now):
                return f"quiet[{position}] covers it" + f" ({window.reason})" * bool(window.reason)
        if (hold := incident.hold) and hold.covers(finding.severity) and hold.until > self.now:
            return f"its page waits for a pipeline until {format_time(hold.until)}"
        told = self.told(finding, record)
        if failing := set(self.failing.get(incident.key, ())).difference(told):
            return f"messages to {some(failing)} are failing; `reconciler notify-test` shows why"
        return None if told else "no sink has been told; one that wants its severity and target hears in the next cycle"

    def _incident_of(self, finding: Finding, record: TargetRecord) -> Incident | None:
        incident = self.incidents.get(key_of(finding, record.key_name))
        listed = zip(incident.findings, incident.holders, strict=False) if incident else ()
        return incident if any((each.id, holder) == (finding.id, record.name) for each, holder in listed) else None

"""What has become of a finding on its way to the sinks, as the store shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from reconciler.alerts.quieting import QuietWindow
from reconciler.model.findings import Finding
from reconciler.model.incidents import Delivery, Incident, Silence, key_of
from reconciler.model.records import TargetRecord
from reconciler.util.units import format_time, some


@dataclass(frozen=True)
class Alerting:
    incidents: Mapping[str, Incident]  # the open ones, by key
    deliveries: Mapping[str, Sequence[Delivery]]  # the last ones, by key
    failing: Sequence[str]  # the sinks that have taken nothing since they failed
    silences: Sequence[Silence]
    windows: Sequence[QuietWindow]
    now: datetime

    def told(self, finding: Finding, record: TargetRecord) -> list[str]:
        """The sinks that have its incident as open."""
        if not (incident := self._incident_of(finding, record)):
            return []
        said = (each for each in self.deliveries.get(incident.key, ()) if each.incident_id == incident.id)
        return sorted(each.sink for each in said if each.confirmed and not each.dropped and each.event != "resolved")

    def why_quiet(self, finding: Finding, record: TargetRecord) -> str | None:
        if finding.id in record.waiting:
            return "it is new, and waits until an apply in progress can no longer explain it"
        if not (incident := self._incident_of(finding, record)):
            return "no incident has it, as it is newer than the last cycle or below every sink's min_severity"
        if silence := next((each for each in self.silences if each.covers(incident, self.now)), None):
            return f"silence {silence.id} covers it until {format_time(silence.expires_at)} ({silence.reason})"
        for position, window in enumerate(self.windows):
            if window.covers(incident, self.now):
                return f"quiet[{position}] covers it" + f" ({window.reason})" * bool(window.reason)
        if incident.hold and incident.hold.unhandled is None:
            return f"its page waits for a pipeline until {format_time(incident.hold.until)}"
        told = self.told(finding, record)
        if failing := [sink for sink in self.failing if sink not in told]:
            return f"messages to {some(failing)} are failing; `reconciler notify-test` shows why"
        return None if told else "no sink has been told; see alerts.max_pages, and each sink's min_severity and targets"

    def _incident_of(self, finding: Finding, record: TargetRecord) -> Incident | None:
        incident = self.incidents.get(key_of(finding, record.key_name))
        listed = zip(incident.findings, incident.holders, strict=False) if incident else ()
        return incident if any((each.id, holder) == (finding.id, record.name) for each, holder in listed) else None

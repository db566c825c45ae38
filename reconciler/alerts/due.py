"""What a sink is owed, given what it has been told. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from reconciler.model.findings import RANK, Severity, reaches
from reconciler.model.incidents import WHOLE_TARGET, Delivery, Event, Incident, Notice, Role
from reconciler.util.globs import matches_any

_CLOSING = ("resolved", "healed")


@dataclass(frozen=True, slots=True)
class Subscription:
    role: Role = "feed"
    min_severity: Severity = "warning"
    targets: tuple[str, ...] = ("*",)
    repeat: timedelta | None = None
    max_pages: int = 0  # 0 for no limit

    def follows(self, incident: Incident) -> bool:
        return any(matches_any(target, self.targets) for target in incident.targets)

    def waits_for(self, incident: Incident) -> bool:
        """A sink that wakes people gives the pipelines their time."""
        return self.role in ("pager", "expiring") and bool(incident.hold and incident.hold.covers(self.min_severity))


def due(
    incident: Incident, said: Sequence[Delivery], subscription: Subscription, now: datetime, *, muted: bool = False
) -> Notice | None:
    """`said` is this sink's last deliveries for the incident's key, oldest first. Muting holds back no resolve."""
    heard = next((delivery for delivery in reversed(said) if delivery.confirmed), None)
    told = heard if heard and heard.event not in _CLOSING else None
    # What is left may be only info, which keeps the incident open for a sink that asked for info.
    over = incident.resolved_at or (incident.severity == "info" and subscription.min_severity != "info")
    unanswered = said[-1] if said and not said[-1].confirmed else None
    if over:
        if told or unanswered:
            return Notice("resolved", incident, unanswered or told)
        noted = heard is not None and heard.incident_id == incident.id
        if incident.root == WHOLE_TARGET and subscription.role == "chat" and subscription.follows(incident):
            return None if noted else Notice("resolved", incident)
        return Notice("healed", incident) if not noted and not muted and _wants_healed(incident, subscription) else None
    wanted = not muted and subscription.follows(incident) and incident.clear_since is None
    event = _news(incident, told, subscription, now) if wanted else None
    if event is None and told and subscription.role == "expiring":
        event = "keepalive"
    return Notice(event, incident, told, unanswered is not None) if event else None


def may_be_open(said: Sequence[Delivery]) -> bool:
    return bool(said) and said[-1].event not in _CLOSING


def _wants_healed(incident: Incident, subscription: Subscription) -> bool:
    if incident.resolution != "healed" or subscription.role == "expiring" or not subscription.follows(incident):
        return False
    # A change event notifies nobody, so a pager's threshold does not apply.
    return subscription.role == "pager" or reaches(incident.severity, subscription.min_severity)


def _news(incident: Incident, told: Delivery | None, subscription: Subscription, now: datetime) -> Event | None:
    severe = reaches(incident.severity, subscription.min_severity)
    if told is None or told.incident_id != incident.id:
        return "opened" if severe and not subscription.waits_for(incident) else None
    if severe and RANK[incident.severity] > RANK[told.severity]:
        return "escalated"
    # A page stays open after its worst finding is mended, so it hears what is left.
    if incident.revision > told.revision and (incident.asked_since(told) or incident.mended_since(told)):
        return "updated"
    if not severe:
        return None
    if subscription.role in ("chat", "feed") and incident.pipeline_news(told):
        return "updated"
    if incident.refresh_trouble not in (None, *told.refresh_troubles) and subscription.role != "pager":
        return "updated"
    if incident.attributed and not told.attributed and subscription.role != "expiring":  # its keepalives say so
        return "attributed"
    return "reminder" if subscription.repeat and now - told.at >= subscription.repeat else None


def delivery_of(notice: Notice, sink: str, now: datetime, receipt: str | None = None) -> Delivery:
    incident, previous = notice.incident, notice.told
    troubles = {incident.refresh_trouble, *(previous.refresh_troubles if previous else ())}
    news = (*(note.news for note in incident.pipelines), *(previous.pipeline_news if previous else ()))
    return Delivery(
        key=incident.key,
        incident_id=incident.id or 0,
        sink=sink,
        event=notice.event,
        # The highest so far, so that a severity which dips and returns is no news.
        severity=max(incident.severity, previous.severity if previous else "info", key=RANK.__getitem__),
        at=now,
        revision=incident.revision,
        attributed=incident.attributed or bool(previous and previous.attributed),
        refresh_troubles=tuple(sorted(filter(None, troubles))),
        pipeline_news=tuple(sorted({*filter(None, news)})),
        members=notice.members,
        receipt=receipt,
    )

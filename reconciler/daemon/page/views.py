"""Read the store for each page. Nothing here writes."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from reconciler.advice.relative import all_relative, only_repository, with_repositories
from reconciler.alerts.explanation import AlertBody, worst_first
from reconciler.alerts.pipeline_words import sentence, worth_saying
from reconciler.alerts.quieting import QuietWindow
from reconciler.daemon.page.drawing import draw
from reconciler.daemon.page.health import failing, health
from reconciler.daemon.page.incident import old_values, timeline, with_relative_paths
from reconciler.daemon.page.map import map_view, stored_map
from reconciler.daemon.page.render import render
from reconciler.daemon.page.search import (
    LONGEST_QUERY,
    Unsearched,
    Word,
    finds,
    former_owners,
    found_row,
    names,
    unsearched,
    words_of,
)
from reconciler.daemon.page.targets import (
    STATUSES,
    IncidentView,
    Page,
    TargetRow,
    incident_view,
    not_yet_read,
    page_of,
    rows_of,
    tally,
    unsettled,
    view_order,
)
from reconciler.daemon.service import Service
from reconciler.model.findings import in_order
from reconciler.model.incidents import Incident, Silence
from reconciler.model.records import HistoryEntry
from reconciler.model.workdir import reconciler_command
from reconciler.report.map import text as map_text
from reconciler.report.map.order import order_picture
from reconciler.util.clock import utc_now
from reconciler.util.units import format_duration

_MOST_REFRESHES = 200
_STEPS_ON_A_PAGE = 20
_MOST_NAMED = 10


class _Found(NamedTuple):
    rows: list[TargetRow]
    former_owners: Sequence[HistoryEntry] = ()
    unsearched: Unsearched = Unsearched([], [])


def targets_page(service: Service, request: Request) -> Response:
    now, asked = utc_now(), request.query_params
    views = _incident_views(service, _open_incidents(service), now)
    rows = _rows(service, None, views, now)
    status, query = asked["status"] if asked.get("status") in STATUSES else "", _query(request)
    words = words_of(query)
    found, (resolved, named_ids) = _found(service, words, rows), _resolved_ids(service, words)
    shown = [row for row in found.rows if not status or status in row.statuses]
    named = sorted((view for view in views if names(words, view.incident)), key=view_order)
    named += map(IncidentView, service.store.incidents.with_ids(named_ids[:_MOST_NAMED]))
    return render(
        "targets",
        **_frame(service, now),
        rows=rows,
        tally=tally(rows),
        views=views,
        status=status,
        query=query,
        page=page_of(shown, asked.get("page", "")),
        hidden=len(found.rows) - len(shown),
        found=found,
        named=named[:_MOST_NAMED],
        silences=service.store.incidents.silences(now),
        resolved=_resolved(service, resolved, ""),
    )


def resolved_page(service: Service, request: Request) -> Response:
    query = _query(request)
    words = words_of(query)
    ids, _ = _resolved_ids(service, words)
    return render(
        "resolved",
        **_frame(service, utc_now()),
        query=query,
        page=_resolved(service, ids, request.query_params.get("page", "")),
        still_open=sum(finds(words, incident) for incident in _open_incidents(service)) if words else 0,
        retention=format_duration(service.current.config.retention),
    )


def target_page(service: Service, request: Request) -> Response:
    now, name = utc_now(), request.query_params.get("name", "")
    incidents = (incident for incident in _open_incidents(service) if name in incident.targets)
    rows = _rows(service, [name], _incident_views(service, incidents, now), now)
    if not rows:
        return render("missing", 404, **_frame(service, now), what="target")
    (row,) = rows
    announced = {finding.id for view in row.views for finding in view.incident.findings}
    others = in_order(finding for finding in row.record.findings if finding.id not in announced)
    return render(
        "target",
        **_frame(service, now),
        row=row,
        page=page_of(row.views, request.query_params.get("page", "")),
        others=all_relative(others),
        repository=only_repository(others),
        refreshes=service.store.targets.refreshes(name, 10),
    )


def map_page(service: Service, request: Request) -> Response:
    now, name = utc_now(), request.query_params.get("name", "")
    map_ = stored_map(service.store.summaries.current(), service.store.targets.records())
    if name and name not in map_.targets:
        return render("missing", 404, **_frame(service, now), what="target")
    view = map_view(map_, name)
    return render(
        "map",
        **_frame(service, now),
        name=name,
        names=map_.targets,
        view=view,
        drawing=draw(view.picture),
        tally=map_text.tally(view.listed),
        unread=map_text.unread_note(map_),
        detail=map_text.detail,
        page=page_of(view.listed.hand_offs, request.query_params.get("page", "")),
    )


def incident_page(service: Service, request: Request) -> Response:
    now, asked, store = utc_now(), request.query_params, service.store
    key, id_ = asked.get("key", ""), asked.get("id")
    # A key that has reopened has several incidents. Without an id, the link is to the newest.
    found = store.incidents.recent(None if id_ else 1, key) if key else []
    found = [incident for incident in found if not id_ or str(incident.id) == id_]
    if not found:
        return render("missing", 404, **_frame(service, now), what="incident")
    (view,) = _incident_views(service, map(with_relative_paths, found), now)
    incident = view.incident
    refreshes = [] if incident.error else store.targets.refreshes(incident.target, _MOST_REFRESHES)
    deliveries = chain.from_iterable(store.incidents.deliveries([incident.key]).values())
    names = {r.key_name: r.name for r in store.targets.records((*incident.targets, *incident.former_targets)).values()}
    runs = [(names[key_name], run) for key_name, own in store.runs.of_targets(names).items() for run in own]
    mended, everything = incident.resolved_at or incident.clear_since, incident.findings + incident.reached
    order = None if mended else order_picture(view.group.findings, incident.target)
    return render(
        "incident",
        **_frame(service, now),
        view=view,
        row=next(iter(_rows(service, [incident.target], [], now)), None),
        repository=only_repository(everything),
        changes=AlertBody(worst_first(view.group.findings), incident.root).changes(),
        order=order and draw(order),
        old_values=old_values(view.group),
        entries=timeline(incident, refreshes, deliveries, store.incidents.failures(incident), runs),
        pipelines=[(note, sentence(note, linked=False)) for note in worth_saying(incident.pipelines)],
        page=page_of(view.targets if incident.error else view.group.findings, asked.get("page", "")),
        earlier=page_of(view.earlier, asked.get("earlier", "")),
        steps=page_of(with_repositories(view.group.steps, everything), asked.get("steps", ""), _STEPS_ON_A_PAGE),
        damping=format_duration(service.current.parts.notifier.rules.damping),
        here={"key": key, "id": id_},
    )


def error_page(service: Service, error: str) -> Response:
    return render("base", 503, **_frame(service, utc_now(), error))


def _frame(service: Service, now: datetime, store_error: str | None = None) -> dict[str, Any]:
    problem, config = store_error or service.problem, service.current.config
    sinks = failing(service.current.parts.notifier.workers, {} if problem else service.store.incidents.failing_sinks())
    records = () if problem else service.store.targets.records().values()
    unreadable = sum(record.error is not None and not record.unwatched for record in records)
    return {
        "now": now,
        "problem": problem,
        "sinks": sinks,
        "health": health(problem, sinks, unreadable, cycled=service.last_finished is not None),
        "last_cycle": service.last_finished,
        "next": service.next_cycle,
        "doctor": reconciler_command("doctor", config.path),
    }


def _query(request: Request) -> str:
    return request.query_params.get("q", "")[:LONGEST_QUERY].strip()


def _found(service: Service, words: Sequence[Word], rows: list[TargetRow]) -> _Found:
    if not words:
        return _Found(rows)
    summaries = service.store.summaries.current()
    history = service.store.history.of_values({value for word in words for value in word.values})
    found = (found_row(words, row, summaries.get(row.record.name), history.get(row.record.name, ())) for row in rows)
    former = former_owners(words, history, {row.record.name for row in rows})
    return _Found([row for row in found if row], former, unsearched(rows, summaries))


def _open_incidents(service: Service) -> list[Incident]:
    return [incident for incident in service.store.incidents.latest().values() if incident.resolved_at is None]


def _resolved_ids(service: Service, words: Sequence[Word]) -> tuple[list[int], list[int]]:
    """Those that the search finds, and of these the ones whose DNS name it is."""
    log = service.store.incidents
    if not words:
        return log.resolved_ids(), []
    found = {i.id or 0: names(words, i) for i in log.with_ids(log.resolved_ids()) if finds(words, i)}
    return list(found), [id_ for id_, named in found.items() if named]


def _resolved(service: Service, ids: Sequence[int], number: str) -> Page[IncidentView]:
    page = page_of(ids, number)
    views = [IncidentView(incident) for incident in service.store.incidents.with_ids(page.items)]
    return Page(views, page.number, page.last, page.total, page.skipped)


def _incident_views(service: Service, incidents: Iterable[Incident], now: datetime) -> list[IncidentView]:
    mutes: list[Silence | QuietWindow] = [*service.store.incidents.silences(now), *service.current.config.quiet]
    return [incident_view(incident, mutes, now) for incident in incidents]


def _rows(service: Service, only: list[str] | None, views: list[IncidentView], now: datetime) -> list[TargetRow]:
    # In this order, a target that is recorded meanwhile is shown as still checking, never with the result before.
    stages = {name: stage for name, stage in service.checking.items() if only is None or name in only}
    cycled, records = service.last_finished is not None, service.store.targets.records(only)
    if not cycled:
        ours = (record for name, record in records.items() if service.current.parts.shard.has(name))
        stages = not_yet_read(ours, service.started_at, utc_now()) | stages
    return rows_of(records, unsettled(stages, records, cycled=cycled), views, service.current.schedule.overdue_at, now)

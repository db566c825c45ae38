"""`reconciler notify-test`."""

from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from reconciler.cli.common import ConfigOption, configured
from reconciler.cli.output import complain
from reconciler.model.findings import Finding, Summary
from reconciler.model.incidents import Incident, Notice, incident_key
from reconciler.util.clock import utc_now
from reconciler.util.errors import ConfigError, ReconcilerError, StoreError
from reconciler.util.globs import matches

if TYPE_CHECKING:
    from reconciler.alerts.sink_worker import SinkWorker


def notify_test(
    config: ConfigOption = None,
    sink: Annotated[str, typer.Option(metavar="GLOB", help="Only the sinks with this name or type.")] = "*",
) -> int:
    """Send each sink a test alert, then resolve it.

    PagerDuty does page.

    $ reconciler notify-test --sink slack
    """
    from concurrent.futures import ThreadPoolExecutor

    from reconciler.app import App

    app = App(settings := configured(config))
    named = zip(settings.sinks, app.sink_workers(settings), strict=True)
    chosen = [worker for section, worker in named if matches(worker.name, sink) or matches(section.type, sink)]
    if not chosen:
        raise ConfigError(f"no sink matches {sink}" if settings.sinks else "the configuration has no sinks")
    with ThreadPoolExecutor(len(chosen)) as pool:
        errors = list(pool.map(_try, chosen))
    for worker, error in zip(chosen, errors, strict=True):
        if error:
            complain(f"sink {worker.name}: {error}")
        else:
            print(f"{worker.name}: sent and resolved")
    _mark_working(settings.store_url, {worker.name for worker, error in zip(chosen, errors, strict=True) if not error})
    return int(any(errors))


def _mark_working(store_url: str, sinks: set[str]) -> None:
    """So that the status page no longer shows them as failing. The test itself needs no store, and makes none."""
    from reconciler.store import Store

    with suppress(StoreError):
        if sinks and (existing := Store.peek(store_url)):
            existing.close()
            if existing.is_copy:  # to open the store would upgrade it
                return
            with closing(Store.open(store_url)) as store:
                for sink in sinks:
                    store.incidents.mark_working(sink)


def _try(worker: "SinkWorker") -> str | None:
    now, root, severity = utc_now(), "aws_instance.example", worker.subscription.min_severity
    finding = Finding(
        kind="stale_output",
        address="output.example",
        source=root,
        severity=severity,
        remedy="review",
        summary=Summary("This is a test from `reconciler notify-test`."),
        step="Do nothing: it resolves by itself",
    )
    key = incident_key("notify-test", root)
    incident = Incident(
        key=key, root=root, targets=("notify-test",), severity=severity, opened_at=now, findings=(finding,)
    )
    try:
        told = worker.send_unrecorded(Notice("opened", incident))
        worker.send_unrecorded(Notice("resolved", replace(incident, resolved_at=now, resolution="cleared"), told))
    except ReconcilerError as error:
        return str(error)
    return None

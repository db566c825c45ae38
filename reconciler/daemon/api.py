"""The HTTP routes, and who may use them."""

import base64
import hmac
import json
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from reconciler import __version__
from reconciler.daemon.page import PAGES, views
from reconciler.daemon.service import Service
from reconciler.report.data import attribution_data, report_data
from reconciler.store.reconnecting import without_waiting
from reconciler.util.errors import StoreError, describe
from reconciler.util.logs import log, origin
from reconciler.util.urls import is_loopback

Handler = Callable[[Service, Request], Response]
_FORWARDING = re.compile(r"(x-)?(original-)?forwarded(-.+)?|via|.+-(real|client|connecting)-ip|x-envoy-.+")


def build_app(service: Service, *, loopback: bool) -> Starlette:
    def route(path: str, handler: Handler, method: str = "GET", *, guarded: bool = True) -> Route:
        @without_waiting()
        def endpoint(request: Request) -> Response:
            try:
                response = (guarded and _refusal(service, request, loopback)) or handler(service, request)
            except StoreError as error:
                response = _without_store(service, path, str(error))
            except Exception as error:  # noqa: BLE001
                log.error("a request failed", route=path, error=describe(error), at=origin(error))
                response = PlainTextResponse(f"{describe(error)}\n", 500)
            response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            return response

        return Route(path, endpoint, methods=[method])

    open_routes = {"/healthz": _health, "/livez": _liveness, "/readyz": _readiness, "/metrics": _metrics}
    return Starlette(
        routes=[
            *(route(path, handler, guarded=False) for path, handler in open_routes.items()),
            route("/api/status", _status),
            route("/api/trigger", _trigger, "POST"),
            *(route(path, handler) for path, handler in PAGES.items()),
        ]
    )


def _without_store(service: Service, path: str, error: str) -> Response:
    if path.startswith("/api/"):
        status = {"version": __version__, "healthy": False, "error": error, "incidents": []}
        return JSONResponse({**report_data([]), **status}, 503)
    return views.error_page(service, error)


def _refusal(service: Service, request: Request, loopback: bool) -> Response | None:
    http = service.current.config.http
    if request.method not in ("GET", "HEAD") and _is_cross_site(request, http.public_url):
        return PlainTextResponse("A request from another site is refused.\n", 403)
    if (token := http.token) is None:
        if http.auth == "proxy":
            return None
        if _is_forwarded(request):
            advice = "Set http.token to use this through a proxy, or `http.auth: proxy` if the proxy signs people in.\n"
            return PlainTextResponse(advice, 403)
        # Another host name on a loopback socket is a web page using DNS to reach us through a browser.
        local = loopback and is_loopback(request.url.hostname or "")
        return None if local else PlainTextResponse("Set http.token to use this beyond loopback.\n", 403)
    if hmac.compare_digest(_offered(request.headers.get("Authorization", "")), token.get_secret_value().encode()):
        return None
    # A browser answers Basic with a dialog, which must not spring from a tab's update in the background.
    scheme = "Bearer" if "X-Requested-With" in request.headers else "Basic"
    challenge = {"WWW-Authenticate": f'{scheme} realm="reconciler", charset="UTF-8"'}
    return PlainTextResponse("Give http.token as a Bearer token, or as the password.\n", 401, challenge)


def _is_forwarded(request: Request) -> bool:
    """A bare `proxy_pass` in nginx adds no header, but speaks HTTP/1.0, which browsers and curl do not."""
    return request.scope["http_version"] == "1.0" or any(map(_FORWARDING.fullmatch, request.headers))


def _is_cross_site(request: Request, public_url: str | None) -> bool:
    """A browser sends one of these headers with every POST, along with any password it has kept. curl sends neither."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    if (sender := request.headers.get("Origin")) is None:
        return False
    ours = (request.headers.get("Host"), public_url and urlsplit(public_url).netloc)
    return sender.lower().partition("://")[2] not in [host.lower() for host in ours if host]


def _offered(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    try:
        if scheme.lower() == "basic":
            return base64.b64decode(value).partition(b":")[2]
        return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    except ValueError:
        return b""


def _health(service: Service, _: Request) -> Response:
    return PlainTextResponse(f"{problem}\n", 503) if (problem := service.problem) else PlainTextResponse("ok\n")


def _liveness(service: Service, _: Request) -> Response:
    return PlainTextResponse("cycles have stopped finishing\n", 503) if service.stuck else PlainTextResponse("ok\n")


def _readiness(service: Service, _: Request) -> Response:
    return PlainTextResponse("ok\n") if service.last_finished else PlainTextResponse("no cycle has finished yet\n", 503)


def _metrics(service: Service, _: Request) -> Response:
    return Response(generate_latest(service.metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})


def _trigger(service: Service, _: Request) -> Response:
    service.request(triggered=True)
    return JSONResponse({"queued": True}, 202)


def _status(service: Service, _: Request) -> Response:
    records = [record for _, record in sorted(service.store.targets.records().items())]
    report = report_data([record.report() for record in records])
    targets = [
        {**target, "checked_at": _time(record.checked_at), "succeeded_at": _time(record.succeeded_at)}
        for target, record in zip(report["targets"], records, strict=True)
    ]
    status = {**report, "targets": targets}
    incidents = [
        {"key": i.key, "target": i.target, "root": i.root, "severity": i.severity, "opened_at": _time(i.opened_at)}
        | {
            "changed_by": attribution_data(
                next((finding.attribution for finding in i.findings if finding.attribution), None)
            )
        }
        for i in service.store.incidents.latest().values()
        if i.resolved_at is None
    ]
    times = {
        "last_cycle_at": service.last_finished,
        "last_good_at": service.last_good,
        "next_cycle_at": service.next_cycle,
    }
    about = {
        "version": __version__,
        "healthy": not service.problem,
        "error": service.problem,
        **{name: _time(at) for name, at in times.items()},
    }
    # As ASCII, which can spell any name that a state or a file system holds.
    return Response(json.dumps(status | about | {"incidents": incidents}), media_type="application/json")


def _time(moment: Any) -> str | None:
    return moment.isoformat() if moment else None

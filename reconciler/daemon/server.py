"""Run the service with its HTTP server beside it."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from reconciler.config.serving import split_address
from reconciler.daemon.api import build_app
from reconciler.daemon.service import Service
from reconciler.util.errors import ConfigError
from reconciler.util.logs import log
from reconciler.util.urls import is_loopback


@contextmanager
def serving(service: Service) -> Iterator[str]:
    """Yields the URL, which tells the port when the configuration leaves that to the system."""
    http = service.current.config.http
    host, port = split_address(http.listen)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ConfigError(
            f"cannot listen on {http.listen}: {(error.strerror or '').partition(' (')[0].lower()}"
        ) from None
    bound, port = listener.getsockname()[:2]
    app = build_app(service, loopback=is_loopback(bound))
    settings = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=2)
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    url = f"http://{f'[{bound}]' if ':' in bound else bound}:{port}"
    log.info("listening", url=url)
    if not is_loopback(bound) and not http.is_guarded:
        log.warning("without http.token only /healthz, /livez, /readyz and /metrics are served")
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()
        listener.close()

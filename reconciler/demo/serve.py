"""A configuration that puts the real daemon on the played incidents, with sinks that stay on this machine."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from reconciler.config.load import validate
from reconciler.config.schema import Config
from reconciler.demo.incidents import play
from reconciler.demo.sandbox import sandbox


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002 (the base class names it)
        pass


@contextmanager
def _receiving() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Receiver) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="receiver", daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def staged(listen: str, progress: Callable[[str], object] = lambda _: None) -> Iterator[Config]:
    """The configuration is good until the block ends, when its account, states and store are gone."""
    progress("Starting a simulated AWS account")
    with sandbox() as url, _receiving() as receiver, tempfile.TemporaryDirectory(prefix="reconciler-demo-") as folder:
        targets = []
        for incident in play(url, Path(folder)):
            progress(f"Played {incident.name}")
            targets.append({"name": incident.name, "state": f"{incident.name}/{incident.state.name}"})
        document = {
            "targets": targets,
            "sinks": [
                {"type": "pagerduty", "name": "pagerduty", "routing_key": "no-such-key", "url": f"{receiver}/pager"},
                {"type": "slack", "name": "slack", "url": f"{receiver}/chat"},
            ],
            "data_dir": "data",
            "confirm_after": "0s",
            "schedule": {"every": "1m"},
            "http": {"listen": listen},
        }
        yield validate(document, Path(folder, "reconciler.yaml"))

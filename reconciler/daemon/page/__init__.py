"""The status page."""

from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response

from reconciler.daemon.service import Service

PAGES: dict[str, Callable[[Service, Request], Response]] = {}

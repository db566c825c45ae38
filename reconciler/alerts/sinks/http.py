"""One POST. No error names the URL or quotes the reply: both can hold the secret."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import requests
from pydantic import SecretStr
from urllib3.exceptions import InvalidHeader, MaxRetryError
from urllib3.util import Retry

from reconciler import __version__
from reconciler.alerts.sinks.base import DeliveryError


def encode(payload: Any) -> bytes:
    return json.dumps(payload, separators=(",", ":")).encode()


def revealed(headers: Mapping[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in headers.items()}


def post(url: str, body: bytes, timeout: float, headers: Mapping[str, str] | None = None) -> requests.Response:
    own = {"Content-Type": "application/json; charset=utf-8", "User-Agent": f"tfstate-reconciler/{__version__}"}
    own |= headers or {}
    # With no `auth` of its own, requests lets ~/.netrc replace the header.
    auth = (lambda request: request) if "authorization" in map(str.lower, own) else None
    try:
        # A redirect would turn the POST into a GET, whose 200 would pass for a delivery.
        reply = requests.post(url, body, headers=own, auth=auth, timeout=timeout, allow_redirects=False)
    except (requests.RequestException, ValueError) as error:
        connected = not isinstance(error, ValueError) and not any(isinstance(a, MaxRetryError) for a in error.args)
        message = "no answer" if connected else "could not connect"
        raise DeliveryError(f"{message} ({type(error).__name__})", retryable=True, maybe_heard=connected) from None
    status = reply.status_code
    if not 200 <= status < 300:
        retryable = status in (408, 429) or status >= 500
        maybe_heard = status == 504  # a gateway passed it on, then gave up waiting
        pause = _retry_after(reply)
        del reply  # the traceback would keep it, and its socket, until the next full garbage collection
        raise DeliveryError(
            f"HTTP {status}",
            retryable=retryable,
            retry_after=pause,
            maybe_heard=maybe_heard,
            may_be_the_message=status == 500,
        )
    return reply


def _retry_after(reply: requests.Response) -> float | None:
    with suppress(KeyError, InvalidHeader):
        return Retry().parse_retry_after(reply.headers["Retry-After"])
    return None

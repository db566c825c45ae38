"""Calls to the API of a pipeline's server. A POST is taken to start a run, so it is sent again only after a refusal."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from reconciler import __version__
from reconciler.pipelines.kind import NoAnswerError
from reconciler.state.backends.base import read_within
from reconciler.util.errors import ReconcilerError, StateError
from reconciler.util.logs import REDACTED, redact

MAY_HAVE_STARTED = "it is not known whether a run started, so look there before you start one"
_TIMEOUTS = (5, 20)
_PATIENCE_SECONDS = 30.0
_PAUSE_SECONDS = 1.0
_MOST_FAILED_READS = 3
_MOST_BYTES = 16 * 2**20
_LONGEST_MESSAGE = 200
_LINK = re.compile(r"https?://[\w.:\[\]-]+/[\w./%~-]{0,500}", re.ASCII)


class RefusalError(ReconcilerError):
    """The server turned the call down, so it started nothing."""

    status = 0


class Reply(NamedTuple):
    status: int  # 0 if there was no answer
    headers: Mapping[str, str]
    data: Any  # None unless the body is JSON
    summary: str  # such as "answered HTTP 404 (Not Found)"

    @property
    def time(self) -> float:
        """By the server's clock, which also dates its runs."""
        with suppress(KeyError, ValueError):
            return parsedate_to_datetime(self.headers["Date"]).timestamp()
        return time.time()

    @property
    def is_rate_limit(self) -> bool:
        spent = self.headers.get("X-RateLimit-Remaining") == "0" or "Retry-After" in self.headers
        return self.status == 429 or (self.status == 403 and (spent or "rate limit" in self.summary.lower()))

    @property
    def pause(self) -> float:
        from urllib3 import Retry, exceptions

        with suppress(KeyError, exceptions.InvalidHeader):
            return Retry().parse_retry_after(self.headers["Retry-After"])
        with suppress(KeyError, ValueError):
            if float(self.headers["X-RateLimit-Remaining"]) == 0:
                # GitHub gives a time, and HCP Terraform the seconds that are left.
                reset = float(self.headers["X-RateLimit-Reset"])
                return reset - self.time if reset > 10**9 else reset
        return 0.0


@dataclass
class Server:
    """Made for one `start`, `follow` or `examine`, whose calls share the time that may be spent waiting."""

    name: str
    url: str  # of the API, with no slash at the end
    token: str = field(repr=False)
    media_type: str
    message: Callable[[Any], str]  # finds the server's own words in an error's JSON
    advice: Mapping[int, str]  # what to mend, by status
    stop: threading.Event
    waits: bool = True  # `follow` does not, as it is called again anyway
    _waited: float = 0.0

    def get(self, *path: object, query: Mapping[str, str] | None = None) -> Reply:
        return self._call("GET", path, params=query)

    def post(self, *path: object, body: Mapping[str, Any]) -> Reply:
        """After `NoAnswerError` or `RefusalError`, no run has started."""
        return self._call("POST", path, data=json.dumps(body))

    @contextmanager
    def expecting_api_shapes(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError):
            raise NoAnswerError(f"the server did not answer as {self.name} does") from None

    def _call(self, method: str, path: tuple[object, ...], **content: Any) -> Reply:
        if not re.fullmatch(r"[!-~]+", self.token):
            raise ReconcilerError(
                f"the token for {self.name} has a space or a character that no token has", fix="correct it"
            )
        url, failures = "/".join((self.url, *(quote(str(part), safe="") for part in path))), 0
        while not self.stop.is_set():
            reply = self._send(method, url, content)
            if 200 <= reply.status < 300:
                return reply
            problem = f"{self.name} {reply.summary}"
            if not reply.is_rate_limit:
                is_transient = reply.status in (0, 408) or reply.status >= 500
                if method == "POST" and (is_transient or reply.status in (302, 303)):
                    raise ReconcilerError(f"{problem}; {MAY_HAVE_STARTED}")
                if not is_transient:
                    raise self._refusal(problem, reply.status)
                failures += 1
            pause = max(_PAUSE_SECONDS, self._waited / 2, reply.pause)
            self._waited += pause
            if not self.waits or failures == _MOST_FAILED_READS or self._waited > _PATIENCE_SECONDS:
                raise NoAnswerError(problem, fix="the token is over its rate limit" * reply.is_rate_limit)
            self.stop.wait(pause)
        raise NoAnswerError(f"reconciler stopped before {self.name} took the request")

    def _refusal(self, problem: str, status: int) -> RefusalError:
        error = RefusalError(problem, fix=self.advice.get(301 if status < 400 else status, ""))
        error.status = status
        return error

    def _send(self, method: str, url: str, content: Mapping[str, Any]) -> Reply:
        import requests
        import urllib3

        headers = {"Accept": self.media_type, "User-Agent": f"tfstate-reconciler/{__version__}"}
        headers |= {"Content-Type": self.media_type} if method == "POST" else {}
        options: dict[str, Any] = {"timeout": _TIMEOUTS, "allow_redirects": False, "stream": True, **content}
        try:
            with requests.request(method, url, headers=headers, auth=self._bearer, **options) as reply:
                reply.raw.decode_content = True
                body = read_within(reply.raw, _MOST_BYTES, "")
        except (OSError, urllib3.exceptions.HTTPError, ValueError) as error:
            return Reply(0, {}, None, f"did not answer ({type(error).__name__})")
        except StateError:
            return Reply(0, {}, None, "gave an answer that is too long")
        data, said = None, ""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            data = json.loads(body)
            said = self._shortened(self.message(data))
        summary = f"answered HTTP {reply.status_code}" + f" ({said})" * bool(said)
        return Reply(reply.status_code, reply.headers, data, summary)

    def _shortened(self, said: str) -> str:
        """The secrets go first, as half of one would not be recognised."""
        said = redact(said.replace(self.token, REDACTED))[:_LONGEST_MESSAGE]
        return "".join(letter if letter.isprintable() else " " for letter in said).strip()

    def _bearer(self, request: Any) -> Any:
        """Given as `auth`, or requests would let ~/.netrc replace the header."""
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request


def as_link(url: object) -> str | None:
    """None unless it is an http(s) address with nothing that a message could take for markup or a login."""
    return url if isinstance(url, str) and _LINK.fullmatch(url) else None


def as_word(status: object) -> str:
    """A status that we do not know, made fit for a reason."""
    return status if isinstance(status, str) and re.fullmatch(r"[a-z_]{1,40}", status) else "unknown"

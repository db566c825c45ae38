"""The http backend, which is also how GitLab keeps states."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from requests.auth import HTTPBasicAuth

from reconciler.errors import StateError
from reconciler.state.backends import without_secrets
from reconciler.state.sources import web
from reconciler.state.sources.base import MAX_EARLIER_VERSIONS, Blob, Match, Source, SourceContext

_GITLAB = re.compile(r"/api/v4/projects/[^/]+/terraform/state/[^/]+$")


class HttpSource(Source):
    workspace = "default"

    def __init__(self, url: str, context: SourceContext, username: str = "", password: str = "") -> None:
        self._url, self.context, self.location = url, context, without_secrets(url)
        username = username or os.environ.get("TF_HTTP_USERNAME", "")
        password = password or os.environ.get("TF_HTTP_PASSWORD", "")
        in_url = "@" in url.partition("://")[2].partition("/")[0]
        self._auth = (
            HTTPBasicAuth(username.encode(), password.encode()) if (username or password) and not in_url else None
        )

    def read(self) -> Blob:
        with web.request("GET", self._url, self._auth) as reply:
            data = web.body(reply, self.context)
            return Blob(data, reply.headers.get("ETag") or hashlib.sha256(data).hexdigest())

    def version(self) -> str | None:
        """A server that gives no ETag costs a download, though still no parse."""
        with suppress(StateError), web.request("HEAD", self._url, self._auth) as reply:
            if etag := reply.headers.get("ETag"):
                return etag
        return self.read().version

    def earlier(self, serial: int) -> Iterator[bytes]:
        base, mark, query = self._url.partition("?")
        if not _GITLAB.search(base):
            return
        for older in range(serial - 1, max(-1, serial - 1 - MAX_EARLIER_VERSIONS), -1):
            # Terraform skips serials, so some have no version.
            with (
                suppress(web.NoStateError),
                web.request("GET", f"{base}/versions/{older}{mark}{query}", self._auth) as r,
            ):
                yield web.body(r, self.context)


def discover(location: str, context: SourceContext) -> list[Match]:
    return [Match(HttpSource(location, context))]

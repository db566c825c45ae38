"""The image's health check: exit 0 if the daemon in this container says that its cycles are finishing."""

import os
import sys
from http.client import HTTPConnection, HTTPException  # not urllib, which would go through HTTP_PROXY


def main() -> str | None:
    host, _, port = (os.environ.get("RECONCILER_LISTEN") or ":8080").rpartition(":")
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "::1"}.get(host, host.strip("[]"))
    try:
        connection = HTTPConnection(host, int(port), timeout=5)
        connection.request("GET", "/healthz")
        response = connection.getresponse()
        return None if response.status == 200 else response.read().decode(errors="replace").strip()
    except (OSError, HTTPException, ValueError) as error:
        return f"no answer on port {port}: {error}"


if __name__ == "__main__":
    sys.exit(main())

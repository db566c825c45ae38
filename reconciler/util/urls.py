"""URLs that are safe to print, and that a request can go to."""

import ipaddress
import re
from urllib.parse import unquote, urlsplit

# A password may hold a slash that nobody escaped, so a colon with no port after it also starts one.
_USER = re.compile(r"^(?:[^/?#]*|[^/:\[]*:(?!\d+/).*)@", re.DOTALL)
_HOST = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?")


def without_secrets(location: str) -> str:
    """A URL's user, password and query can all be credentials."""
    scheme, is_url, rest = location.partition("://")
    if not is_url or (scheme := scheme.lower()) == "pull":
        return location
    rest = _USER.sub("", rest)
    has_wildcards = scheme in ("s3", "tfe", "tfe+http")
    return f"{scheme}://{rest if has_wildcards else re.split('[?#]', rest)[0]}"


def check_http_url(url: str) -> None:
    """Raises a `ValueError`, which does not quote it, for a URL that requests could not send to."""
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        if not host.isascii():
            from urllib3.util import parse_url

            host = parse_url(url).host or ""
        unquote(parts.netloc.rpartition("@")[0]).encode("latin-1")  # as basic authentication will
        # urlsplit has checked an IPv6 address. It drops line breaks and keeps a backslash, unlike requests.
        is_host = re.search(r"(^|@)\[[^]]+\](:\d*)?$", parts.netloc) or _HOST.fullmatch(host)
        as_written = url.lstrip().lower().startswith(f"{parts.scheme}://{parts.netloc}".lower())
        valid = parts.scheme in ("http", "https") and parts.port != 0 and is_host and as_written
    except ValueError:
        valid = False
    if not valid or "\\" in parts.netloc:
        raise ValueError("expected an http:// or https:// URL")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False

"""Which server gets TF_HTTP_USERNAME and TF_HTTP_PASSWORD. They name none, so they go to one origin at most."""

import os
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from reconciler.util.errors import StateError
from reconciler.util.units import some

_VARIABLES = _USERNAME, _PASSWORD = "TF_HTTP_USERNAME", "TF_HTTP_PASSWORD"
_USUAL_PORTS = {"http": 80, "https": 443}
HOW_TO_GIVE = (
    "give each server its own credentials, as https://USER:${PASSWORD}@HOST/PATH or in its directory's backend, "
    "or set TF_HTTP_ADDRESS to an address of the one that the variables are for"
)


class SharedPasswordError(StateError):
    """The variables could be for any of several servers."""


class Login(NamedTuple):
    """An origin, with the credentials that a URL or a backend itself has for it."""

    origin: str
    username: str = ""
    password: str = ""
    in_url: bool = False

    @property
    def is_complete(self) -> bool:
        return self.in_url or bool(self.password)


LoginsInUse = Callable[[], Collection[Login]]


def login_for(url: str, username: str = "", password: str = "") -> Login:
    from urllib3.util import parse_url  # which is how requests chooses the host

    try:
        parts = parse_url(url.strip())
    except ValueError:  # no request can go there
        return Login("")
    port = "" if parts.port in (None, _USUAL_PORTS.get(parts.scheme or "")) else f":{parts.port}"
    origin = f"{parts.scheme}://{parts.host}{port}" if parts.scheme and parts.host else ""
    if parts.auth is None:
        return Login(origin, username, password)
    username, _, password = parts.auth.partition(":")
    return Login(origin, unquote(username), unquote(password), in_url=True)


def credentials(login: Login, in_use: LoginsInUse) -> tuple[bytes, bytes] | None:
    """For basic authentication. None also where the URL has them."""
    if login.in_url:
        return None
    variables = environment_for(login, in_use, os.environ)
    username, password = login.username or variables.get(_USERNAME, ""), login.password or variables.get(_PASSWORD, "")
    return (os.fsencode(username), os.fsencode(password)) if username or password else None


def environment_for(login: Login, in_use: LoginsInUse, environment: Mapping[str, str]) -> Mapping[str, str]:
    """Without the two variables, unless they are for this origin."""
    if not any(map(environment.get, _VARIABLES)):
        return environment
    origins = _candidates(login, in_use, environment)
    if origins == {login.origin}:
        return environment
    if len(origins) > 1 and not login.is_complete:
        raise SharedPasswordError(
            f"{_PASSWORD} goes to one server only, and could be for any of {some(sorted(origins))}",
            fix=HOW_TO_GIVE,
            subject=_PASSWORD,
        )
    return {name: value for name, value in environment.items() if name not in _VARIABLES}


def is_withheld(login: Login, in_use: LoginsInUse) -> bool:
    """Whether the variables are for another origin, and this one has no credentials in their place."""
    return not login.is_complete and environment_for(login, in_use, os.environ) is not os.environ


def _candidates(login: Login, in_use: LoginsInUse, environment: Mapping[str, str]) -> set[str]:
    if address := environment.get("TF_HTTP_ADDRESS"):
        return {login_for(address).origin}
    logins = [each for each in (login, *in_use()) if each.origin]
    # A password of its own rules an origin out, unless it was filled from the variable.
    wanting = [each for each in logins if not each.is_complete or each.password == environment.get(_PASSWORD)]
    return {each.origin for each in wanting or logins}

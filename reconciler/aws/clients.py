"""Sessions, assumed roles and clients, with retries, a rate cap and errors that name their cause."""

import os
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from http import HTTPStatus
from typing import Any

import botocore.session
from botocore import exceptions
from botocore.config import Config
from botocore.credentials import AssumeRoleCredentialFetcher, CredentialResolver, DeferredRefreshableCredentials
from botocore.loaders import create_loader
from botocore.parsers import ResponseParserError

from reconciler import __version__
from reconciler.aws.ec2 import needed
from reconciler.aws.endpoints import older_endpoint, partition_of, resolve
from reconciler.aws.parsing import ParserFactory
from reconciler.model.access import DEFAULT_EC2_RATE, Access
from reconciler.util import errors
from reconciler.util.errors import AwsError

# Calls a second, for one identity and region: well under the quotas that production shares with us.
_RATES = {"route53": 2.0, "cloudtrail": 1.0}
_THROTTLES = ("RequestLimitExceeded", "Throttling", "ThrottlingException", "SlowDown", "PriorRequestNotComplete")
_DENIALS = ("UnauthorizedOperation", "AccessDenied", "AccessDeniedException", "403")
_CHECKED_REPLIES = ("ec2", "route53", "sts")
_ROOT_ELEMENT = re.compile(rb"<(\w+)")
_BAD_KEYS = ("AuthFailure", "ExpiredToken", "InvalidClientTokenId", "InvalidAccessKeyId", "SignatureDoesNotMatch")
_BOTOCORE_ERRORS: dict[type, type[AwsError]] = {
    exceptions.ProfileNotFound: errors.NoProfileError,
    exceptions.EndpointConnectionError: errors.UnreachableError,
}

_shared_loader = cache(create_loader)  # EC2's model alone takes tens of megabytes, and a reload makes new clients


@contextmanager
def translated(access: Access, subject: str | None = None) -> Iterator[None]:
    """Turn whatever botocore raises into an `AwsError`."""
    try:
        yield
    except exceptions.ClientError as error:
        code, call = error_code(error), error.operation_name
        verb = "throttled" if code in _THROTTLES else "denied" if code in _DENIALS else "refused"
        kind = {"throttled": errors.ThrottledError, "denied": errors.DeniedError}.get(verb, errors.RefusedError)
        if call == "AssumeRole" or code in _BAD_KEYS:
            kind, subject = errors.AssumeRoleError if call == "AssumeRole" else AwsError, None
        raise kind(f"AWS {verb} {call} ({code}) for {access.label}", subject=subject or access.label) from None
    except exceptions.NoCredentialsError:
        message = "no AWS credentials were found; set AWS_PROFILE or keys, or use `check --offline`"
        raise AwsError(message, subject=replace(access, role_arn=None).label) from None
    except KeyError as error:  # whoever reads a reply subscripts the fields that it needs
        raise AwsError(f"a reply from AWS to {access.label} lacks {error}", subject=subject or access.label) from None
    except (exceptions.BotoCoreError, ResponseParserError) as error:
        # A credential process's own output can hold keys, and a reply can hold anything.
        quiet = isinstance(error, exceptions.CredentialRetrievalError | ResponseParserError)
        detail = type(error).__name__ if quiet else str(error)[:200]
        kind = _BOTOCORE_ERRORS.get(type(error), errors.NoAnswerError)
        raise kind(f"AWS could not be read with {access.label}: {detail}", subject=subject or access.label) from None


def error_code(error: exceptions.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code", "unknown"))


def _check_reply(http_response: Any, model: Any, **_: Any) -> None:
    """botocore reads any XML, even a proxy's HTML page, as an answer that lists nothing."""
    root = _ROOT_ELEMENT.search(http_response.content)
    if http_response.status_code < HTTPStatus.MULTIPLE_CHOICES and not (
        root and root[1].decode() == f"{model.name}Response"
    ):
        raise AwsError(
            f"AWS could not be read: the reply to {model.name} is no answer to it", subject="the AWS endpoint"
        )


class RateCap:
    """A token bucket that holds one second's worth of calls."""

    def __init__(self, per_second: float) -> None:
        self._interval, self._burst = 1 / per_second, max(0.0, 1 - 1 / per_second)
        self._due, self._lock = 0.0, threading.Lock()

    def wait(self, **_: Any) -> None:
        with self._lock:
            now = time.monotonic()
            delay = self._due - self._burst - now
            self._due = max(self._due, now) + self._interval
        time.sleep(max(0.0, delay))


class Clients:
    """Thread-safe."""

    def __init__(self, ec2_rate: float = DEFAULT_EC2_RATE) -> None:
        self._counts: dict[str, tuple[int, int]] = {}
        self._counting = threading.Lock()
        self._rejected: set[str | None] = set()  # profiles whose keys AWS has refused
        self._rates: Mapping[str, float] = {**_RATES, "ec2": ec2_rate}
        self._sessions: dict[tuple[Access, str], Any] = {}
        self._clients: dict[tuple[Access, str], Any] = {}
        self._lock = threading.RLock()
        self._loader = _shared_loader()

    def take_counts(self) -> dict[str, tuple[int, int]]:
        """The requests, and how many were throttled, by service, since the last time this was asked."""
        with self._counting:
            counts, self._counts = self._counts, {}
        return counts

    def default_region(self, access: Access) -> str:
        with translated(access):
            session = self._session(Access(profile=access.profile))
            return access.region or os.environ.get("AWS_REGION") or session.get_config_variable("region") or ""

    def for_states(self, access: Access) -> Access:
        """Any region of the partition will do, as S3 redirects us to the bucket's own."""
        return resolve(access, "", self.default_region(access) or "us-east-1")

    def client(self, access: Access, service: str) -> Any:
        with self._lock:
            if access.profile in self._rejected:
                # A session reads a credentials file once, and someone may have renewed the keys in it since.
                self._rejected.discard(access.profile)
                for made in (self._sessions, self._clients):
                    for key in [key for key in made if key[0].profile == access.profile]:
                        del made[key]
            if (access, service) not in self._clients:
                self._clients[access, service] = self._new_client(access, service)
            return self._clients[access, service]

    def account(self, access: Access) -> str:
        with translated(access):
            return needed(self.client(access, "sts").get_caller_identity(), "Account")

    def _new_client(self, access: Access, service: str) -> Any:
        attempts = {} if "AWS_MAX_ATTEMPTS" in os.environ else {"total_max_attempts": 5}
        if service == "sns":  # a sink, whose worker does the retrying
            attempts = {"total_max_attempts": 1}
        elif service == "cloudtrail" and attempts:  # the next cycle asks again
            attempts = {"total_max_attempts": 2}
        config = Config(
            retries={"mode": "adaptive", **attempts},
            connect_timeout=5,
            read_timeout=10 if service in ("sns", "cloudtrail") else 60,
            max_pool_connections=16,
            user_agent_extra=f"tfstate-reconciler/{__version__}",
        )
        session = self._session(access)
        if session.get_credentials() is None:  # a client made now would never look for them again
            raise exceptions.NoCredentialsError
        older = older_endpoint(service)
        try:
            client = session.create_client(service, access.region or None, endpoint_url=older, config=config)
        except ValueError:
            variable = f"AWS_{service.upper()}_ENDPOINT" if older else "AWS_ENDPOINT_URL"
            raise AwsError(f"the AWS endpoint is not a URL; see {variable}", subject="the AWS endpoint") from None
        if service in _CHECKED_REPLIES:
            client.meta.events.register("after-call", _check_reply)
        if service in self._rates:
            client.meta.events.register("before-send", RateCap(self._rates[service]).wait)

        def count(parsed_response: dict[str, Any] | None, **_: Any) -> None:
            code = (parsed_response or {}).get("Error", {}).get("Code")
            with self._counting:
                calls, throttles = self._counts.get(service, (0, 0))
                self._counts[service] = calls + 1, throttles + (code in _THROTTLES)
                if code in _BAD_KEYS:
                    self._rejected.add(access.profile)

        client.meta.events.register("response-received", count)
        return client

    def _session(self, access: Access) -> Any:
        key = (replace(access, region=None), partition_of(access.region or "") if access.role_arn else "")
        with self._lock:
            if key not in self._sessions:
                # Not boto3's session, which would import S3's transfer manager at each start.
                session = botocore.session.Session(profile=access.profile)
                session.register_component("data_loader", self._loader)
                session.register_component("response_parser_factory", ParserFactory())
                if access.role_arn:
                    session.register_component("credential_provider", CredentialResolver([self._role(access)]))
                self._sessions[key] = session
            return self._sessions[key]

    def _role(self, access: Access) -> "_AssumedRole":
        if access.needs_account:
            raise AwsError(f"{access.label} needs an account, and the state has no ARN that names one")
        base = Access(region=access.region, profile=access.profile)
        credentials = self._session(base).get_credentials()
        if credentials is None:
            raise exceptions.NoCredentialsError
        extra = {"RoleSessionName": "reconciler"} | ({"ExternalId": access.external_id} if access.external_id else {})
        fetcher = AssumeRoleCredentialFetcher(
            lambda *_, **__: self.client(base, "sts"), credentials, access.role_arn, extra
        )
        return _AssumedRole(fetcher)

    def environment(self, access: Access) -> dict[str, str]:
        """The variables that make a child process use this access."""
        if not access.role_arn:
            return {"AWS_PROFILE": access.profile} if access.profile else {}
        with translated(access):
            # A fresh hour, since the child cannot renew what it is given.
            keys = self._role(access).load().get_frozen_credentials()
        return {
            "AWS_ACCESS_KEY_ID": keys.access_key,
            "AWS_SECRET_ACCESS_KEY": keys.secret_key,
            "AWS_SESSION_TOKEN": keys.token,
        }


class _AssumedRole:
    """A credential provider whose credentials renew themselves before they expire."""

    METHOD = "assume-role"

    def __init__(self, fetcher: AssumeRoleCredentialFetcher) -> None:
        self._fetcher = fetcher

    def load(self) -> DeferredRefreshableCredentials:
        return DeferredRefreshableCredentials(self._fetcher.fetch_credentials, self.METHOD)

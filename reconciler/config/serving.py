"""The `schedule` and `http` sections."""

import ipaddress
import re
from datetime import timedelta
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from reconciler.config.crontab import cron_trigger
from reconciler.model.settings import Duration, Interval, Secret, Section, Text, TimeZone, lowered, word
from reconciler.util.urls import check_http_url

DEFAULT_EVERY = timedelta(minutes=5)


class ScheduleSection(Section):
    every: Interval | None = None
    """The time between cycles: 5m, unless `cron` is given."""
    cron: Annotated[Text | None, word("none", None)] = None
    """Five crontab fields, or a name such as @hourly."""
    timezone: TimeZone = Field(default=ZoneInfo("UTC"))
    """For `cron`."""
    jitter: Duration | None = None
    """The most that a cycle starts late. By default a tenth of the time between cycles, and at most 30s."""
    watch: Annotated[Duration, word("never", timedelta())] = timedelta(seconds=15)
    """How often to look for a new version of each state. 0s turns it off."""
    watch_ec2: Annotated[Duration, word("never", timedelta())] = timedelta(minutes=1)
    """How often to read EC2 alone, and check the targets whose answers have changed. 0s turns it off."""
    overdue_after: Interval | None = None
    """/healthz fails when no cycle has finished this long after one was due. The default allows for a refresh."""

    @model_validator(mode="after")
    def _every_or_cron(self) -> Self:
        if self.every and self.cron:
            raise ValueError("give `every` or `cron`, not both")
        if self.cron:
            cron_trigger(self.cron, self.timezone)
        return self


def split_address(listen: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]*)):(\d{1,5})", listen)
    if match is None or int(match[3]) > 65535 or not _could_be_host(match[1] or match[2] or "0.0.0.0"):
        raise ValueError("expected HOST:PORT, such as 127.0.0.1:8080")
    return match[1] or match[2] or "0.0.0.0", int(match[3])


def _could_be_host(host: str) -> bool:
    try:
        if ":" in host or host.replace(".", "").isdecimal():
            ipaddress.ip_address(host)
        else:
            host.encode("idna")  # as the socket will
    except ValueError:
        return False
    return True


def _address(listen: str) -> str:
    split_address(listen)
    return listen


def _public_url(url: str) -> str:
    check_http_url(url)
    if len(url) > 500 or not re.fullmatch(r"[\w.~:/%+=,\[\]-]+", url):
        raise ValueError("expected a plain URL with no user, query or fragment, such as https://reconciler.example.com")
    return url.rstrip("/") + "/"


class Http(Section):
    listen: Annotated[str, AfterValidator(_address)] = "127.0.0.1:8080"
    token: Secret | None = None
    """Guards the status page and the API. By default, RECONCILER_TOKEN. Without one they serve only this machine."""
    auth: Annotated[Literal["token", "proxy"], BeforeValidator(lowered)] = "token"
    """`proxy` says that a proxy in front signs people in, so that no token is needed."""
    public_url: Annotated[str, AfterValidator(_public_url)] | None = None
    """Where people reach the status page. Alerts then link to their incident."""

    @model_validator(mode="after")
    def _public_is_guarded(self, info: ValidationInfo) -> Self:
        # A job that only reads states serves nothing, and is not given RECONCILER_TOKEN.
        if self.public_url and not self.is_guarded and not (info.context or {}).get("states_only"):
            raise ValueError(
                "public_url needs http.token or RECONCILER_TOKEN; if your proxy signs people in, set `http.auth: proxy`"
            )
        return self

    @property
    def is_guarded(self) -> bool:
        return self.token is not None or self.auth == "proxy"

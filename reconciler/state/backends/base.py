"""What a backend is: a `Backend` says where a state is, and a `Source` reads it."""

import json
import os
import pkgutil
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from reconciler.model.access import Access
from reconciler.state.backends.http_login import Login, LoginsInUse, environment_for
from reconciler.state.backends.listings import Listings
from reconciler.state.model import State
from reconciler.state.parse import parse_state
from reconciler.state.secrets import Secrets
from reconciler.util.errors import IncompleteStateError, ReconcilerError, StateError
from reconciler.util.units import format_size

if TYPE_CHECKING:
    from reconciler.aws.clients import Clients

DEFAULT_MAX_BYTES = 256 * 2**20
MAX_EARLIER_VERSIONS = 10
UNKNOWN_HOLDER = "an unknown holder"
EXPRESSION = re.compile(r"[$%]\{")
# Enough to tell two states of any other backend apart, and none of it secret.
_NAMING_KEYS = ("bucket", "storage_account_name", "container_name", "namespace", "schema_name", "prefix", "path", "key")
_REWRITE_PAUSE = 0.3
_CHUNK = 2**20
_SIZE_SETTING = "--max-state-size or max_state_size"


class Blob(NamedTuple):
    data: bytes
    version: str | None  # as `Source.version` would give it
    modified: datetime | None = None


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def check_size(size: int, limit: int, setting: str) -> None:
    if size > limit:
        raise StateError(f"larger than the limit of {format_size(limit)}; raise it with {setting}")


def read_within(stream: Readable, limit: int, setting: str) -> bytes:
    data = bytearray()
    while chunk := stream.read(_CHUNK):
        data += chunk
        check_size(len(data), limit, setting)
    return bytes(data)


def describe_lock(info: bytes | str) -> str:
    """Every backend stores Terraform's lock as the same JSON."""
    try:
        fields = json.loads(info)
        who, operation = fields["Who"], fields.get("Operation", "").removeprefix("OperationType").lower()
    except (ValueError, LookupError, TypeError, AttributeError):
        return UNKNOWN_HOLDER
    return (f"{who} ({operation})" if operation else str(who))[:200]


@dataclass(frozen=True, slots=True)
class SourceContext:
    clients: Callable[[], "Clients"]  # a function, so that a local state costs no botocore import
    base: Path = Path()  # where relative paths start
    access: Access = field(default_factory=Access)
    max_bytes: int = DEFAULT_MAX_BYTES
    lock_table: str | None = None
    logins_in_use: LoginsInUse = tuple  # those of every location, this one's neighbours included
    listings: Listings | None = None  # shared by the locations that are discovered together
    configured_token: Callable[[str], str | None] = lambda host: None  # from Terraform's CLI configuration
    # For `state pull`.
    binary: str | None = None
    environment: Callable[[], Mapping[str, str]] = lambda: os.environ
    secrets: Secrets = field(default_factory=Secrets)
    stop: threading.Event = field(default_factory=threading.Event)

    def check_size(self, size: int) -> None:
        check_size(size, self.max_bytes, _SIZE_SETTING)

    def read_all(self, stream: Readable) -> bytes:
        return read_within(stream, self.max_bytes, _SIZE_SETTING)


class Source(ABC):
    location: str  # safe to print
    workspace: str | None = None  # where the location tells
    workdir: Path | None = None  # likewise
    listed_version: str | None = None  # where discovery learnt it for free
    query = ""  # what `location` leaves out, which may be all that tells two states apart; never printed
    past_is_cheap = False
    rereadable = True
    login: Login | None = None  # where the backend is http
    logins_in_use: LoginsInUse = tuple

    @property
    def identity(self) -> str:
        """The same for every way of naming this state, so that a `terraform_remote_state` can be matched to it."""
        return self.location

    @property
    def stored(self) -> "Source":
        """What reads the backend itself, where this source only wraps it."""
        return self

    @abstractmethod
    def read(self) -> Blob: ...

    def exists(self) -> bool:
        """False only where the backend says that there is no such state."""
        return True

    def version(self) -> str | None:
        """A cheap token that changes whenever the state does. None: only a read can tell."""
        return None

    def current_version(self) -> str | None:
        """A listing's answer serves once, straight after discovery. Every later call asks the backend."""
        listed, self.listed_version = self.listed_version, None
        return listed or self.version()

    def earlier(self, serial: int) -> Iterator[bytes]:
        """The versions before this serial, newest first, each fetched only when asked for."""
        return iter(())

    def lock_holder(self) -> str | None:
        """Who holds the state's lock. None when nobody does, or when the backend cannot be asked."""
        return None

    def environment(self, inherited: Mapping[str, str]) -> Mapping[str, str]:
        """What Terraform may inherit when it reaches this state, which leaves out another server's password."""
        stored = self.stored
        return environment_for(stored.login, stored.logins_in_use, inherited) if stored.login else inherited

    def load(self) -> tuple[State, Blob]:
        blob = self.read()
        try:
            return parse_state(blob.data), blob
        except IncompleteStateError:
            if not self.rereadable:
                raise
        time.sleep(_REWRITE_PAUSE)  # Terraform rewrites a local state in place
        blob = self.read()
        return parse_state(blob.data), blob


class Unreachable(Source):
    """Keeps one directory's trouble from hiding the others that a glob matches."""

    def __init__(self, location: str, error: ReconcilerError) -> None:
        self.location, self._error = location, error

    def read(self) -> Blob:
        raise self._error


class Match(NamedTuple):
    """A state that a location leads to. `fields` is empty unless the location can lead to several."""

    source: Source
    fields: Mapping[str, str] = {}


class WorkspaceGlob(NamedTuple):
    """Where a root's named workspaces are: the text before a workspace's name, or its folder, and the text after it."""

    before: str | Path
    after: str = ""


class Draft(NamedTuple):
    """A target as `reconciler init` writes it."""

    state: str | Path | None  # None: there are only `workspaces`
    notes: tuple[str, ...] = ()
    state_aws: Mapping[str, str] = {}
    workspaces: WorkspaceGlob | None = None
    uses_workspaces: bool = False  # the backend shows that there are named ones
    todo: str | None = None  # what a person must do before the state can be read
    enabled: bool = True


@dataclass(frozen=True)
class Backend:
    """The settings of a `backend` block or a `terraform_remote_state`. With no subclass, `state pull` reads it."""

    types: ClassVar[tuple[str, ...]] = ()  # as Terraform names them
    schemes: ClassVar[tuple[str, ...]] = ()  # of the URLs that `discover` takes
    pull_settings: ClassVar[tuple[str, ...]] = ()  # ways to reach it that only Terraform's own client has

    type: str
    settings: Mapping[str, Any]
    workspace: str = "default"

    @staticmethod
    def check_url(url: str) -> None:
        """Raises `StateError`, with no I/O, for a URL that can lead to no state."""

    @staticmethod
    def discover(url: str, context: SourceContext) -> list[Match]:
        raise NotImplementedError

    def text(self, *keys: str) -> str:
        """A setting, or one inside a block, which may be stored as a list of one."""
        value: Any = self.settings
        for key in keys:
            value = value[0] if isinstance(value, list) and value else value
            value = value.get(key) if isinstance(value, Mapping) else None
        return value if isinstance(value, str) else ""

    def location(self, folder: Path) -> str:
        """The same text as the `identity` of the source that reads this state."""
        return ":".join((self.type, *filter(None, map(self.text, (*_NAMING_KEYS, "secret_suffix"))), self.workspace))

    def login(self) -> Login | None:
        return None

    def source(self, directory: Path, context: SourceContext) -> Source | None:
        """What reads a working directory's state. None: `state pull` must."""
        return None

    def follow(self, directory: Path, context: SourceContext) -> list[Match] | None:
        if any(map(self.settings.get, self.pull_settings)) or not (source := self.source(directory, context)):
            return None
        source.workspace = self.workspace
        return [Match(source)]

    def drafts(self, folder: Path, binary: str, initialised: bool) -> list[Draft] | str:
        """With no secret in them. Or else why only an initialised directory can lead to the state."""
        return []

    def missing(self, *keys: str) -> str | None:
        missing = [key for key in keys if not self.text(key) or EXPRESSION.search(self.text(key))]
        return f"the {self.type} block does not spell out {' or '.join(missing)}" if missing else None


@cache
def _backend_classes() -> list[type[Backend]]:
    for module in pkgutil.iter_modules(import_module(__package__).__path__, f"{__package__}."):
        import_module(module.name)
    return Backend.__subclasses__()


def backend_schemes() -> dict[str, type[Backend]]:
    return {scheme: backend for backend in _backend_classes() for scheme in backend.schemes}


def backend_of(name: str, settings: Mapping[str, Any], workspace: str = "default") -> Backend:
    return next((each for each in _backend_classes() if name in each.types), Backend)(name, settings, workspace)

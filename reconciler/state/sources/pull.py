"""`state pull` in an initialised working directory: every other backend, and OpenTofu's encryption."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from reconciler.errors import EncryptedStateError, ReconcilerError, StateError
from reconciler.process import supervise
from reconciler.state.model import State
from reconciler.state.parse import parse_state
from reconciler.state.scrub import scrub, secret_values
from reconciler.state.sources import local, patterns
from reconciler.state.sources.base import Blob, Match, Source, SourceContext

_TIMEOUT_SECONDS = 120.0
_GRACE_SECONDS = 5.0


class PullSource(Source):
    rereadable = False

    def __init__(
        self,
        workdir: Path,
        context: SourceContext,
        workspace: str | None = None,
        identity: str | None = None,
        secrets: tuple[str, ...] = (),
    ) -> None:
        self.folder = self.workdir = workdir
        self.context, self.workspace, self.location = context, workspace, str(workdir)
        self._identity, self._secrets = identity, secrets

    @property
    def identity(self) -> str:
        return self._identity or self.location

    def read(self, usual: str | None = None) -> Blob:
        binary = self.context.binary or usual or self._usual_binary()
        environment = dict(self.context.environment())
        if self.workspace:
            environment["TF_WORKSPACE"] = self.workspace
        try:
            done = supervise(
                [binary, "state", "pull"],
                str(self.folder),
                environment,
                _TIMEOUT_SECONDS,
                self.context.stop,
                _GRACE_SECONDS,
            )
        except ReconcilerError as error:
            raise StateError(f"`state pull` is needed to read it, and we {error}") from None
        if done.code or done.interrupted:
            cause = done.interrupted or scrub(done.stderr, None, (*self._secrets, *secret_values(environment)))
            raise StateError(f"`{Path(binary).name} state pull` failed: {cause}")
        if not done.stdout.strip():
            raise StateError("the backend holds no state for this workspace")
        self.context.check_size(len(done.stdout))
        return Blob(done.stdout, None)

    def _usual_binary(self) -> str:
        if (self.folder / "terragrunt.hcl").exists():
            return "terragrunt"
        with suppress(OSError):
            if b"registry.opentofu.org" in (self.folder / ".terraform.lock.hcl").read_bytes():
                return "tofu"
        return "tofu" if shutil.which("tofu") and not shutil.which("terraform") else "terraform"


class Decrypting(Source):
    """Reads the backend itself, and has OpenTofu open the state if it turns out to be encrypted."""

    def __init__(self, stored: Source, workdir: Path, context: SourceContext) -> None:
        self._stored, self._opened = stored, PullSource(workdir, context, stored.workspace)
        self.location, self.workspace, self.workdir = stored.location, stored.workspace, workdir
        self.past_is_cheap, self._encrypted = stored.past_is_cheap, False

    @property
    def identity(self) -> str:
        return self._stored.identity

    def read(self) -> Blob:
        return self._stored.read()

    def version(self) -> str | None:
        return self._stored.version()

    def earlier(self, serial: int) -> Iterator[bytes]:
        return iter(()) if self._encrypted else self._stored.earlier(serial)

    def lock_holder(self) -> str | None:
        return self._stored.lock_holder()

    def load(self) -> tuple[State, Blob]:
        try:
            return self._stored.load()
        except EncryptedStateError:
            self._encrypted = True
        blob = self.read()  # as it is stored, so that a backup stays encrypted
        try:
            return parse_state(self._opened.read("tofu").data), blob
        except StateError as error:
            raise StateError(f"an encrypted OpenTofu state: {error}") from None


def discover(location: str, context: SourceContext) -> list[Match]:
    pattern = str(Path(location.removeprefix("pull://")).expanduser())
    if not patterns.is_glob(pattern) or (context.base / pattern).is_dir():
        return [Match(PullSource(context.base / pattern, context))]
    return [
        Match(PullSource(path, context), fields) for path, fields in local.matching(pattern, context) if path.is_dir()
    ]

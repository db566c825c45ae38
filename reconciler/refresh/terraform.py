"""Terraform, OpenTofu or Terragrunt in one working directory."""

import platform
import re
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import python_terraform
from python_terraform import IsFlagged

from reconciler.code.cli_config import configured_token
from reconciler.model.addresses import for_terraform
from reconciler.model.workdir import Workdir
from reconciler.plan.model import Plan, parse_plan
from reconciler.refresh.guard import Binary
from reconciler.refresh.secrets import TargetSecrets
from reconciler.refresh.settings import Refresh
from reconciler.state.backends.local import Local
from reconciler.state.backends.stub import configured_backend
from reconciler.state.backends.tfe import Tfe
from reconciler.state.filenames import LOCK_FILE, TERRAGRUNT
from reconciler.state.model import State
from reconciler.state.parse import parse_state
from reconciler.state.secrets import Root, Secrets
from reconciler.state.terragrunt import check_writes, runs_unit_for_version, safe_prefix
from reconciler.util.errors import ReconcilerError
from reconciler.util.process import GRACE_SECONDS, Finished, supervise
from reconciler.util.units import format_duration

# A plan waits for an `external` program's children even when interrupted. It holds no lock, so it can be killed.
_LOCKLESS_GRACE_SECONDS = 5.0
# How the http, local, S3 and DynamoDB locks say that they are held, as opposed to out of reach.
_HELD = re.compile(r"already locked|resource temporarily unavailable|PreconditionFailed|ConditionalCheckFailed")
_NO_CHECKSUM = re.compile(r"match\s+any\s+of\s+the\s+checksums")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


class TerraformError(ReconcilerError):
    """A command failed."""


class ChecksumError(TerraformError):
    """A provider does not match the lock file, which as a rule was made on another platform."""

    @classmethod
    def of(cls, rules: Refresh) -> Self:
        here = f"{platform.system().lower()}_{_ARCHITECTURES.get(platform.machine(), platform.machine())}"
        command = Workdir(rules.command_name).command("providers", "lock", f"-platform={here}")
        return cls(
            f"{LOCK_FILE} has no checksum that matches a provider for {here}",
            fix=f"run `{command}` in the working directory, and commit that file",
        )


class TryLaterError(TerraformError):
    """Nothing is wrong: someone else is at work, or we are shutting down."""


class ShutdownError(TryLaterError):
    """We interrupted the command. A write may have gone through all the same."""


class _CommandLine(python_terraform.Terraform):  # type: ignore[misc]
    def read_state_file(self, file_path: str | None = None) -> None:
        """The library's constructor would parse whatever state lies in our own working directory."""


class Terraform:
    """`data_dir` stands in for .terraform when the user has not initialised the directory."""

    def __init__(
        self,
        rules: Refresh,
        state: State,
        environment: Mapping[str, str],
        data_dir: Path,
        stop: threading.Event,
        secrets: Secrets | None = None,
    ) -> None:
        self.rules, self.state, self.stop = rules, state, stop
        self.secrets, self.root = secrets or TargetSecrets(), root_of(rules, state)
        version = (
            state.terraform_version if re.fullmatch(r"\d+\.\d+\.\d+(-\w+)?", state.terraform_version) else "unknown"
        )
        self.path = rules.binary.replace("{terraform_version}", version)
        self.inherited, self.environment = environment, dict(environment)
        self.is_terragrunt = rules.command_name == "terragrunt"
        if self.is_terragrunt:
            self.environment |= _terragrunt_environment(data_dir)
        elif rules.backend_config or not self.data_dir.is_dir():
            # Our backend settings must not replace those that the user's own commands rely on.
            self.environment["TF_DATA_DIR"] = str(data_dir)
        self.scratch = data_dir
        # Not `cached_property`: on Python 3.11 its one lock would make all refreshes take turns.
        self._binary: Binary | None = None
        self._prefix: list[str] | None = None if self.is_terragrunt else []

    @property
    def binary(self) -> Binary:
        if self._binary is None:
            match = re.search(rb"^(Terraform|OpenTofu) v(\d+\.\d+\.\d+\S*)", self._version(), re.MULTILINE)
            if match is None:
                raise TerraformError(f"{self.path} did not answer as Terraform or OpenTofu does")
            self._binary = Binary(match[1].decode(), match[2].decode())
        return self._binary

    @property
    def knows_backend(self) -> bool:
        """The user's own `init` has recorded it, so ours will migrate nothing."""
        return not self._initialises_anew and (self.data_dir / "terraform.tfstate").exists()

    @property
    def data_dir(self) -> Path:
        return Path(self.rules.workdir, self._data_dir)

    def init(self, hcp: Tfe | None) -> None:
        if self._initialises_anew:  # in place of -reconfigure, which a `cloud` block rejects
            for name in ("terraform.tfstate", "environment"):
                (self.scratch / name).unlink(missing_ok=True)
        for folder, used in self._local_states():
            if used.is_relative_to(folder):  # or `init` would ask to migrate, once the user has mended the path
                (folder / ".terraform" / "terraform.tfstate").unlink(missing_ok=True)
        if hcp:
            self.environment |= hcp.credentials(configured_token)
            if self.rules.workspace:  # with tags or a prefix there is no default workspace to start from
                self.environment["TF_WORKSPACE"] = self.rules.workspace
        self._init(backend_config=list(self.rules.backend_config))

    def install(self) -> None:
        """The modules and providers, without a look at the backend."""
        said = self._init(backend=False)
        # A provider's archive matched, but its unpacked form has no checksum, so every later command would fail.
        if b"lock file not updated" in said and not self.is_terragrunt:
            try:
                self._run("validate", no_color=IsFlagged)
            except TerraformError as error:
                if isinstance(error, ChecksumError):
                    raise

    def _init(self, **options: Any) -> bytes:
        return self._run("init", lockfile="readonly", var_file=list(self.rules.var_files), **options, **_QUIET)

    def select_workspace(self) -> bool:
        """False if it does not exist: on S3, merely using an unknown name creates an empty state."""
        name = self.rules.workspace
        if name not in (None, "default"):
            listed = self._run("workspace list", var_file=self._early_var_files)
            if name not in listed.decode(errors="replace").split():
                return False
        if name:
            self.environment["TF_WORKSPACE"] = name
        return True

    def pull(self) -> State | None:
        data = self._run("state pull", var_file=self._early_var_files)
        return parse_state(data) if data.strip() else None

    def plan(self, file: Path, *, refresh_only: bool, targets: Sequence[str] = ()) -> Plan:
        mode = IsFlagged if refresh_only else None
        file.touch(mode=0o600)
        options = {"var_file": list(self.rules.var_files), "target": list(map(for_terraform, targets))}
        self._run("plan", refresh_only=mode, lock=False, out=file, **options, **_QUIET)
        return parse_plan(self._run("show", str(file), json=IsFlagged, no_color=IsFlagged))

    def apply(self, file: Path) -> None:
        self._run("apply", str(file), lock=True, lock_timeout="0s", **_QUIET)

    def refresh(self) -> None:
        self._run("refresh", lock=True, lock_timeout="0s", var_file=list(self.rules.var_files), **_QUIET)

    def errored_states(self) -> list[Path]:
        """Where Terraform has saved a state that it could not write to the backend."""
        copies = self.scratch.rglob("errored.tfstate") if self.is_terragrunt else ()
        return [path for path in (Path(self.rules.workdir, "errored.tfstate"), *copies) if path.exists()]

    def copied_state(self) -> Path | None:
        """After `init`: the unit's local state, if Terragrunt has copied it and Terraform would write the copy."""
        copies = []
        for folder, used in self._local_states():
            own = Path(self.rules.workdir, used.relative_to(folder) if used.is_relative_to(folder) else used)
            if own.is_file() and own.samefile(used):
                return None  # any other folder is from before the unit's `source` changed
            if own.is_file() and own.read_bytes() == used.read_bytes():
                copies.append(own)
        return min(copies, default=None)

    def _local_states(self) -> Iterator[tuple[Path, Path]]:
        """Each folder that Terragrunt has made for us, with the state file that Terraform uses there."""
        for folder in [path.parent for path in self.scratch.rglob(TERRAGRUNT)] if self.is_terragrunt else ():
            backend = configured_backend(folder) or Local("local", {})
            files = backend.files(folder) if isinstance(backend, Local) else {}
            yield from ((folder, path) for path, name in files.items() if name == (self.rules.workspace or "default"))

    @property
    def _early_var_files(self) -> list[str]:
        """From 1.8, OpenTofu lets a backend read variables, and so wants them for every command."""
        is_wanted = self.binary.product == "OpenTofu" and self.binary.release >= (1, 8)
        return list(self.rules.var_files) if is_wanted else []

    @property
    def _data_dir(self) -> str:
        return self.environment.get("TF_DATA_DIR", ".terraform")

    @property
    def _initialises_anew(self) -> bool:
        return self._data_dir == str(self.scratch)

    def _version(self) -> bytes:
        if not runs_unit_for_version(self._safe_prefix()):
            return self._run("version")
        with tempfile.TemporaryDirectory(prefix="reconciler-") as source:  # any source keeps it out of the checkout
            Path(source, "empty.tf").touch()
            return self._run("version", "--terragrunt-source", source, "--terragrunt-download-dir", f"{source}/.run")

    def _safe_prefix(self) -> list[str]:
        if self._prefix is None:
            self._prefix = safe_prefix(lambda words: self._execute(words[0], words))
        return self._prefix

    def _run(self, command: str, *arguments: str, **options: Any) -> bytes:
        _, *words = _CommandLine().generate_cmd_string(command, *arguments, **options)
        return self._execute(command, [*self._safe_prefix(), *words])

    def _execute(self, command: str, words: list[str]) -> bytes:
        name = f"`{self.rules.command_name} {command}`"
        writes, timeout = command in ("apply", "refresh"), self.rules.timeout.total_seconds()
        grace = GRACE_SECONDS if writes else _LOCKLESS_GRACE_SECONDS
        # A write may leave a copy of the state: a `.backup`, or an `errored.tfstate`.
        done = supervise(
            [self.path, *words], self.rules.workdir, self.environment, timeout, self.stop, grace, private_files=writes
        )
        if done.code == 0 and (writes or not done.interrupted):
            return done.stdout
        if done.killed and writes:
            raise TerraformError(f"{name} ignored an interrupt and was killed; see whether it left a lock")
        if self.is_terragrunt:
            check_writes(Path(self.rules.workdir), done.stderr)
        raise self._failure(name, done)

    def _failure(self, command: str, done: Finished) -> TerraformError:
        if done.interrupted == "shutdown":
            return ShutdownError(f"{command} was interrupted, as reconciler is shutting down")
        if done.interrupted:
            return TerraformError(
                f"{command} timed out after {format_duration(self.rules.timeout)}, and was interrupted"
            )
        if "Saved plan is stale" in done.stderr:
            return TryLaterError("the saved plan is stale: the state changed after it was made")
        if _NO_CHECKSUM.search(done.stderr):
            return ChecksumError.of(self.rules)
        # For a workspace of HCP Terraform, it describes the lock that we asked for.
        who = None if "workspace already locked" in done.stderr else re.search(r"Who: +(.+)", done.stderr)
        held = who or _HELD.search(done.stderr)
        if "Error acquiring the state lock" in done.stderr and held:
            return TryLaterError("the state is locked" + (f" by {who[1].strip()[:200]}" if who else ""))
        text = self.secrets.scrub(done.stderr, self.root, self.environment)
        return TerraformError(f"{command} failed: {text or f'exit code {done.code}'}")


def root_of(rules: Refresh, state: State | None) -> Root:
    return Root(Path(rules.workdir), state, rules.var_files, rules.backend_config)


_QUIET = {"input": False, "no_color": IsFlagged}


def _terragrunt_environment(data_dir: Path) -> dict[str, str]:
    settings = {"NON_INTERACTIVE": "true", "NO_COLOR": "true", "LOG_LEVEL": "error"}
    return {
        **{f"{prefix}_{name}": value for prefix in ("TG", "TERRAGRUNT") for name, value in settings.items()},
        **dict.fromkeys(("TG_TF_FORWARD_STDOUT", "TERRAGRUNT_FORWARD_TF_STDOUT"), "true"),
        **dict.fromkeys(("TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD"), str(data_dir)),
        # Terragrunt also initialises by itself.
        "TF_CLI_ARGS_init": "-lockfile=readonly",
    }

"""How to call Terragrunt so that it neither creates nor changes a state bucket or a lock table, and why it fails."""

import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from reconciler.state.parse import parse_json
from reconciler.util.errors import ReadOnlyUnitError, StateError

# Up to 0.86 only the strict control makes bootstrapping opt-in. A release that lacks the control refuses to start.
_NO_BOOTSTRAP = ["--backend-bootstrap=false", "--strict-control=require-explicit-bootstrap"]
_NO_BUCKET_CHANGES = ["--terragrunt-fail-on-state-bucket-creation", "--terragrunt-disable-bucket-update"]
_BUCKET_FLAGS_SINCE, _RUN_SINCE = (0, 48, 4), (0, 78, 0)
_DENIED = re.compile(r"(?:open|remove|mkdir|chmod) (.+?): (?:permission denied|read-only file system)")


def check_writes(unit: Path, stderr: str) -> None:
    """Before 1.0 a unit with no `source` runs in its own folder, and most releases copy the lock file back to it."""
    paths = [Path(os.path.normpath(unit.absolute() / path)) for path in _DENIED.findall(stderr)]
    if not os.access(unit, os.W_OK) and any(path.is_relative_to(unit.absolute()) for path in paths):
        cache = ", and set TG_DOWNLOAD_DIR" if any(".terragrunt-cache" in path.parts for path in paths) else ""
        raise ReadOnlyUnitError(
            "Terragrunt writes in the unit's folder, which is read-only",
            fix="use a writable checkout, or give the unit's `terraform` block a `source` and "
            f"`copy_terraform_lock_file = false`{cache}",
        )


def runs_unit_for_version(prefix: list[str]) -> bool:
    """Releases without `run` generate a unit's files even to pass on `version`."""
    return prefix == _NO_BUCKET_CHANGES


def safe_prefix(run: Callable[[list[str]], bytes]) -> list[str]:
    """What goes before Terraform's arguments. Flags, since they overrule the environment. `run` calls Terragrunt."""
    if match := re.search(rb"(\d+)\.(\d+)\.(\d+)", run(["--version"])):
        version = tuple(map(int, match.groups()))
        has_run, has_flags = version >= _RUN_SINCE, version >= _BUCKET_FLAGS_SINCE
    else:  # a build from source calls itself "latest"
        usage = run(["--help"])
        has_run, has_flags = bool(re.search(rb"^ +run ", usage, re.MULTILINE)), b"disable-bucket-update" in usage
    if has_run:
        return ["run", *_NO_BOOTSTRAP, "--"]
    if not has_flags:
        raise StateError("Terragrunt before 0.48.4 cannot be kept from changing the state bucket; use 0.78 or later")
    with tempfile.TemporaryDirectory(prefix="reconciler-") as folder:
        file = Path(folder, "unit.json")
        run(["render-json", "--terragrunt-json-out", str(file), "--terragrunt-no-auto-init", *_NO_BUCKET_CHANGES])
        unit = parse_json(file.read_bytes() if file.exists() else b"", "configuration")
    backend = (unit.get("remote_state") or {}).get("config") or {}
    if backend.get("dynamodb_table") or backend.get("lock_table") or unit.get("dependency"):
        raise StateError(
            "Terragrunt before 0.78 cannot be kept from creating or changing a lock table, "
            "and this unit has one or a `dependency` that may; use 0.78 or later"
        )
    return _NO_BUCKET_CHANGES

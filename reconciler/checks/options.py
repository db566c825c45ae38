"""What a caller can tell the checks."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from reconciler.checks.types import TRAFFIC_TYPES


def matches_any(text: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)


@dataclass(frozen=True, slots=True)
class Commands:
    """Spells the commands in advice for one working directory. Every part is shell-quoted."""

    binary: str = "terraform"
    workdir: str | None = None
    workspace: str | None = None
    var_files: tuple[str, ...] = ()

    def __call__(self, *arguments: str) -> str:
        words = [self.binary, *arguments, *(f"-var-file={path}" for path in self.var_files)]
        prefix = f"cd {shlex.quote(self.workdir)} && " if self.workdir else ""
        if self.workspace and self.workspace != "default":
            prefix += f"TF_WORKSPACE={shlex.quote(self.workspace)} "
        return prefix + shlex.join(words)


@dataclass(frozen=True, slots=True)
class CheckOptions:
    traffic_types: tuple[str, ...] = TRAFFIC_TYPES
    compare_tags: bool = False
    ignore_tags: tuple[str, ...] = ()
    commands: Commands = field(default_factory=Commands)
    # What Terraform's own plans said of suspected findings, by finding id.
    verdicts: Mapping[str, bool] = field(default_factory=dict)

"""From what the user asked for to the states that exist now."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from reconciler.aws.access import Access
from reconciler.checks.options import CheckOptions, Commands
from reconciler.errors import ConfigError, ReconcilerError
from reconciler.model import TargetReport, digest
from reconciler.state.backends import without_secrets
from reconciler.state.sources import discover
from reconciler.state.sources.base import Match, Source, SourceContext

if TYPE_CHECKING:
    from reconciler.config.quieting import IgnoreRule
    from reconciler.config.refresh import Refresh


@dataclass(frozen=True, slots=True)
class Entry:
    """One STATE argument or one item of `targets`. It may lead to many states."""

    location: str
    context: SourceContext
    name: str | None = None
    access: Access = field(default_factory=Access)
    options: CheckOptions = field(default_factory=CheckOptions)
    refresh: "Refresh | None" = None
    ignore: "tuple[IgnoreRule, ...]" = ()

    @property
    def label(self) -> str:
        return self.name or without_secrets(self.location)


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    entry: Entry
    source: Source
    options: CheckOptions
    refresh: "Refresh | None" = None


@dataclass(slots=True)
class Discovery:
    targets: list[Target] = field(default_factory=list)
    failures: dict[str, ReconcilerError] = field(default_factory=dict)  # by the entry's label

    def reports(self) -> list[TargetReport]:
        return [TargetReport(label, error=str(error)) for label, error in self.failures.items()]


@dataclass(frozen=True, slots=True)
class Shard:
    """One of several processes that divide the targets by a stable hash of their names."""

    index: int = 0
    total: int = 1

    def has(self, name: str) -> bool:
        return int(digest(name), 16) % self.total == self.index

    def of(self, found: Discovery) -> Discovery:
        failures = {label: error for label, error in found.failures.items() if self.has(label)}
        return Discovery([target for target in found.targets if self.has(target.name)], failures)


def find_targets(entries: Iterable[Entry]) -> Discovery:
    found = Discovery()
    locations: dict[str, str] = {}
    for entry in entries:
        try:
            for target in [_target(entry, match) for match in discover(entry.location, entry.context)]:
                if target.name not in locations:
                    locations[target.name] = target.source.location
                    found.targets.append(target)
                elif locations[target.name] != target.source.location:
                    raise ConfigError(f"two states would both be named {target.name}")
        except ReconcilerError as error:
            found.failures[entry.label] = type(error)(
                f"{without_secrets(entry.location)}: {error}", subject=error.subject
            )
    return found


def _target(entry: Entry, match: Match) -> Target:
    source, fields = match

    def fill(template: str) -> str:
        for key, value in fields.items():
            template = template.replace(f"{{{key}}}", value)
        return template

    refresh = entry.refresh and entry.refresh.for_match(entry.context.base, fill, source.workspace)
    if refresh:
        commands = Commands(refresh.command_name, refresh.workdir, refresh.workspace, refresh.var_files)
    else:
        # Absolute, so that one pasted command does not spoil the next.
        folder = source.workdir.absolute() if source.workdir else None
        workdir = str(folder) if folder and folder != Path.cwd() else None
        commands = Commands(workdir=workdir, workspace=source.workspace)
    return Target(_name(entry, match, fill), entry, source, replace(entry.options, commands=commands), refresh)


def _name(entry: Entry, match: Match, fill: Callable[[str], str]) -> str:
    if entry.name is None:
        return match.source.location
    if fill(entry.name) != entry.name or not match.fields:
        return fill(entry.name)
    # Named by path even when it is the only match, so that a second one renames nothing.
    path = match.fields["path"].removesuffix("terraform.tfstate").replace("terraform.tfstate.d/", "")
    return f"{entry.name}/{path}".rstrip("/")

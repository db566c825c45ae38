"""What the user asked for, and the states that it leads to."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from reconciler.model.access import Access
from reconciler.model.findings import TargetReport
from reconciler.model.targets import Shard
from reconciler.util.errors import ReconcilerError
from reconciler.util.urls import without_secrets

if TYPE_CHECKING:
    from reconciler.alerts.quieting import IgnoreRule
    from reconciler.pipelines.kind import Pipeline, Site
    from reconciler.refresh.settings import Refresh
    from reconciler.refresh.target import RefreshTarget
    from reconciler.state.backends.base import Source, SourceContext
    from reconciler.values.options import CheckOptions


@dataclass(frozen=True, slots=True)
class DnsScope:
    """Which Route 53 zones to read, and as whom."""

    access: Access
    zones: tuple[str, ...] = ()  # lower-case globs; none means all


@dataclass(frozen=True, slots=True)
class Entry:
    """One STATE argument or one item of `targets`. It may lead to many states."""

    location: str
    context: "SourceContext"
    options: "CheckOptions"
    name: str | None = None
    access: Access = field(default_factory=Access)
    refresh: "Refresh | None" = None
    ignore: "tuple[IgnoreRule, ...]" = ()
    dns: DnsScope | None = None
    cloudtrail: bool = False
    security_groups: bool = False

    @property
    def seeks_released(self) -> bool:
        """Whether an old IP matters even if no state holds a copy of it."""
        return bool(self.dns) or self.security_groups

    code: str | None = None
    var_files: tuple[str, ...] = ()
    from_arguments: bool = False
    pipeline: "Pipeline | None" = None
    runbook_url: str = ""  # a template
    workspaces: str | None = None  # a glob; `location` is then the default workspace's state, or the same glob

    @property
    def label(self) -> str:
        return self.name or without_secrets(self.location)


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    entry: Entry
    source: "Source"
    options: "CheckOptions"
    refresh: "Refresh | None" = None
    code: Path | None = None  # the folder of its root module, if that may be here
    var_files: tuple[str, ...] = ()
    pipeline: "Pipeline | None" = None
    runbook_url: str = ""

    def to_site(self, stop: threading.Event) -> "Site":
        from reconciler.pipelines.kind import Site

        return Site(self.name, self.source, self.entry.context, self.code, stop)

    def to_refresh(self) -> "RefreshTarget":
        from reconciler.refresh.target import RefreshTarget

        assert self.refresh
        entry = self.entry
        return RefreshTarget(self.name, self.source, self.refresh, entry.context, entry.access, self.options.workdir)


@dataclass(slots=True)
class Discovery:
    targets: list[Target] = field(default_factory=list)
    failures: dict[str, ReconcilerError] = field(default_factory=dict)  # by the entry's label
    last: bool = True  # every entry has been listed by now

    def fail(self, entry: Entry, error: ReconcilerError) -> None:
        """The first failure under a label stands for the rest."""
        self.failures.setdefault(entry.label, error.prefixed(without_secrets(entry.location)))

    def reports(self) -> list[TargetReport]:
        return [TargetReport(label, error=str(error)) for label, error in self.failures.items()]

    def of(self, shard: Shard) -> "Discovery":
        failures = {label: error for label, error in self.failures.items() if shard.has(label)}
        return Discovery([target for target in self.targets if shard.has(target.name)], failures)
